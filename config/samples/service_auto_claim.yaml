# Names no claim, so it gets one of its own. Deleting the Service deletes that
# claim and its address, whatever the address's reclaim policy.
apiVersion: v1
kind: Service
metadata:
  name: shop
spec:
  type: LoadBalancer
  selector:
    app: shop
  ports:
  - port: 443
