package cli

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/internal/cli/kinds"
)

// key reads KIND/NAME, or a bare name, of a namespaced kind.
func (p *plugin) key(k *kinds.Kind, argument string) (client.ObjectKey, error) {
	name, found := k.Cut(argument)
	if !found {
		name = argument
	}
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return client.ObjectKey{}, badUsage("%q is not %s/NAME: give the namespace with -n", argument, k.Spellings[0])
	}
	return client.ObjectKey{Namespace: p.namespace, Name: name}, nil
}

const completionTimeout = 5 * time.Second

// complete offers the names of objects. Those of a namespaced kind come as KIND/NAME.
func (p *plugin) complete(offered ...*kinds.Kind) cobra.CompletionFunc {
	return func(command *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if p.connect() != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		ctx, cancel := context.WithTimeout(command.Context(), completionTimeout)
		defer cancel()
		var names []string
		for _, k := range offered {
			list, prefix, namespace := &metav1.PartialObjectMetadataList{}, "", ""
			list.SetGroupVersionKind(k.GVK)
			if k.Namespaced {
				prefix, namespace = k.Spellings[0]+"/", p.namespace
			}
			_ = p.client.List(ctx, list, client.InNamespace(namespace)) // What cannot be listed is not offered.
			for _, item := range list.Items {
				names = append(names, prefix+item.Name)
			}
		}
		return startingWith(typed, names), cobra.ShellCompDirectiveNoFileComp
	}
}

func (p *plugin) completeContexts(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	config, _ := p.flags.ToRawKubeConfigLoader().RawConfig() // An unreadable one has no contexts.
	return startingWith(typed, slices.Sorted(maps.Keys(config.Contexts))), cobra.ShellCompDirectiveNoFileComp
}

func startingWith(typed string, names []string) []string {
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, typed) })
}

func completeFlag(command *cobra.Command, flag string, complete cobra.CompletionFunc) {
	utilruntime.Must(command.RegisterFlagCompletionFunc(flag, complete))
}

func (p *plugin) addClassFlag(command *cobra.Command, class *string) {
	command.Flags().StringVar(class, "class", "", "The class of the addresses. Required.")
	utilruntime.Must(command.MarkFlagRequired("class"))
	completeFlag(command, "class", p.complete(kinds.Class))
}
