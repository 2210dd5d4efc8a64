package controlplane

import (
	"context"
	"errors"
	"os"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Where the shipped manifests put the manager.
const (
	ManagerNamespace = "address-controller-system"
	ManagerName      = "address-controller-manager"
)

const tokenLife = 30 * 24 * time.Hour

// InstallManager applies the shipped manifests, and returns the credentials of
// the manager's ServiceAccount. With no kubelet, the Deployment starts nothing.
func (c *ControlPlane) InstallManager(ctx context.Context) (*rest.Config, error) {
	if _, err := c.Kubectl(ctx, "", "apply", "-k", "config/core"); err != nil {
		return nil, err
	}
	return c.ServiceAccount(ctx, ManagerNamespace, ManagerName)
}

// ServiceAccount returns the credentials of an existing ServiceAccount.
func (c *ControlPlane) ServiceAccount(ctx context.Context, namespace, name string) (*rest.Config, error) {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(tokenLife.Seconds()))}}
	if err := c.Client.SubResource("token").Create(ctx, account, request); err != nil {
		return nil, err
	}
	config := rest.AnonymousClientConfig(c.Config)
	config.BearerToken = request.Status.Token
	return config, nil
}

// WriteKubeconfig saves credentials to a new file, and returns its path.
func (c *ControlPlane) WriteKubeconfig(config *rest.Config, namespace string) (string, error) {
	const name = "throwaway"
	content, err := clientcmd.Write(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{name: {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{
			name: {Token: config.BearerToken, ClientCertificateData: config.CertData, ClientKeyData: config.KeyData},
		},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name, Namespace: namespace}},
		CurrentContext: name,
	})
	if err != nil {
		return "", err
	}
	file, err := os.CreateTemp(c.Dir, "kubeconfig-")
	if err != nil {
		return "", err
	}
	_, err = file.Write(content)
	return file.Name(), errors.Join(err, file.Close())
}
