package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/caulk-dev/caulk/internal/collect/endpoint"
)

// kubectlFlags are the flags with which kubectl finds a cluster. k8s.io/cli-runtime has them ready
// made, but it brings every API group and kustomize into the build.
type kubectlFlags struct {
	path      string
	overrides clientcmd.ConfigOverrides
	// userExtras are each KEY=VALUE.
	userExtras []string
}

func (k *kubectlFlags) flagSet() *pflag.FlagSet {
	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	names.AuthOverrideFlags.Username, names.AuthOverrideFlags.Password = clientcmd.FlagInfo{}, clientcmd.FlagInfo{}
	set := pflag.NewFlagSet("kubectl", pflag.ContinueOnError)
	clientcmd.BindOverrideFlags(&k.overrides, set, names)
	set.StringVar(&k.path, clientcmd.RecommendedConfigPathFlag, "", "")
	set.StringArrayVar(&k.userExtras, "as-user-extra", nil, "An extra field of the user to impersonate, as KEY=VALUE. It can be repeated")
	return set
}

// loader reads the kubeconfig anew, with the flags laid over the given context.
func (k *kubectlFlags) loader(context string) clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.DefaultClientConfig = k.path, &clientcmd.DefaultClientConfig
	overrides := k.overrides
	overrides.CurrentContext, overrides.ClusterDefaults = context, clientcmd.ClusterDefaults
	extras := map[string][]string{}
	for _, extra := range k.userExtras {
		if key, value, ok := strings.Cut(extra, "="); ok {
			extras[key] = append(extras[key], value)
			overrides.AuthInfo.ImpersonateUserExtra = extras
		}
	}
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &overrides)
}

// A cluster is one context of the kubeconfig.
type cluster struct {
	// context is empty inside a cluster, where there is no kubeconfig.
	context, namespace string
	config             func() (*rest.Config, error)
}

// cluster reads the kubeconfig, and makes no connection. The context is fixed from here on, so that
// a later "kubectl config use-context" does not move a recording.
func (k *kubectlFlags) cluster(place podPlace) (cluster, error) {
	c := cluster{context: cmp.Or(place.context, k.overrides.CurrentContext)}
	unusable := func(err error) error {
		return fmt.Errorf("cannot use the kubeconfig: %s. Check --kubeconfig and --context; kubectl config get-contexts lists the contexts",
			strings.TrimRight(endpoint.RedactURLs(err.Error()), ". \n"))
	}
	raw, err := k.loader(c.context).RawConfig()
	if err != nil {
		return c, unusable(err)
	}
	c.context = cmp.Or(c.context, raw.CurrentContext)
	loader := k.loader(c.context)
	config, err := loader.ClientConfig()
	// With nothing to go on, client-go falls back on whatever listens on localhost:8080.
	guessed := err == nil && config.Host == clientcmd.ClusterDefaults.Server &&
		c.context == "" && k.overrides.ClusterInfo.Server == "" && k.overrides.Context.Cluster == ""
	if guessed || clientcmd.IsEmptyConfig(err) {
		return c, errors.New("no cluster is configured. Give --kubeconfig or --context, or set KUBECONFIG; if you meant a file, check its path")
	}
	if err == nil {
		c.namespace, _, err = loader.Namespace()
	}
	if err != nil {
		return c, unusable(err)
	}
	c.namespace = cmp.Or(place.namespace, c.namespace)
	c.config = func() (*rest.Config, error) { return k.loader(c.context).ClientConfig() }
	return c, nil
}
