package cli

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/rest"
)

func TestEveryFlagOfKubectlReachesTheConnection(t *testing.T) {
	viewersCluster(t)
	for _, name := range []string{"ca", "cert", "key"} {
		writeFile(t, name, "")
	}
	var flags kubectlFlags
	if err := flags.flagSet().Parse(strings.Fields(`--kubeconfig kubeconfig --context west --cluster test --user= -n dev
		-s https://127.0.0.1:1 --tls-server-name api --certificate-authority ca --insecure-skip-tls-verify=false --proxy-url http://127.0.0.1:2
		--client-certificate cert --client-key key --token secret --request-timeout 7s --disable-compression
		--as me --as-uid 1 --as-group a --as-group b --as-user-extra scope=x=1 --as-user-extra scope=y`)); err != nil {
		t.Fatal(err)
	}
	at, err := flags.cluster(podPlace{})
	if err != nil || at.context != "west" || at.namespace != "dev" {
		t.Fatalf("got %+v, %v", at, err)
	}
	got, err := at.config()
	if err != nil {
		t.Fatal(err)
	}
	if proxy, _ := got.Proxy(&http.Request{}); proxy.Host != "127.0.0.1:2" {
		t.Errorf("the proxy is %v", proxy)
	}
	got.Proxy = nil
	want := &rest.Config{
		Host: "https://127.0.0.1:1", BearerToken: "secret", Timeout: 7 * time.Second, DisableCompression: true,
		TLSClientConfig: rest.TLSClientConfig{ServerName: "api", CAFile: "ca", CertFile: "cert", KeyFile: "key"},
		Impersonate:     rest.ImpersonationConfig{UserName: "me", UID: "1", Groups: []string{"a", "b"}, Extra: map[string][]string{"scope": {"x=1", "y"}}},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
