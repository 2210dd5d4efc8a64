{{ include "address-controller.generated" (list . "core") }}
---
{{ include "address-controller.deployment" (dict "root" . "name" "manager" "values" .Values "flags" list) }}
