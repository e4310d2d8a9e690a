package writes

import (
	"context"
	"encoding/json"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Recording returns a client that heeds the [Log] of each request's context, and without one is c itself.
// The cluster's name is for [Target].
func Recording(c client.Client, cluster string) client.Client { return recording{c, cluster} }

type recording struct {
	client.Client
	cluster string
}

func (c recording) Get(ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
	log := logOf(ctx)
	if log == nil {
		return c.Client.Get(ctx, key, obj, opts...)
	}
	target, err := c.targetOf(obj, key)
	if err != nil {
		return err
	}
	if content, touched := log.pretended(target); touched {
		err = decode(target, content, obj)
	} else {
		err = c.Client.Get(ctx, key, obj, opts...)
	}
	if err == nil && target.IsSecret() {
		log.showRead(target, obj)
	}
	return err
}

func (c recording) Create(ctx context.Context, obj client.Object, opts ...client.CreateOption) error {
	return c.do(ctx, request{verb: create, obj: obj, trial: isTrial(opts), send: func(ctx context.Context, c client.Client) error {
		return c.Create(ctx, obj, opts...)
	}})
}

func (c recording) Update(ctx context.Context, obj client.Object, opts ...client.UpdateOption) error {
	return c.do(ctx, request{verb: update, obj: obj, trial: isTrial(opts), send: func(ctx context.Context, c client.Client) error {
		return c.Update(ctx, obj, opts...)
	}})
}

func (c recording) Patch(ctx context.Context, obj client.Object, patch client.Patch, opts ...client.PatchOption) error {
	return c.do(ctx, request{verb: update, obj: obj, patch: patch, trial: isTrial(opts), send: func(ctx context.Context, c client.Client) error {
		return c.Patch(ctx, obj, patch, opts...)
	}})
}

func (c recording) Apply(ctx context.Context, config runtime.ApplyConfiguration, opts ...client.ApplyOption) error {
	return c.apply(ctx, config, "", isTrial(opts), func(ctx context.Context, c client.Client) error { return c.Apply(ctx, config, opts...) })
}

func (c recording) Delete(ctx context.Context, obj client.Object, opts ...client.DeleteOption) error {
	return c.do(ctx, request{verb: remove, obj: obj, trial: isTrial(opts), send: func(ctx context.Context, c client.Client) error {
		return c.Delete(ctx, obj, opts...)
	}})
}

func (c recording) DeleteAllOf(ctx context.Context, obj client.Object, opts ...client.DeleteAllOfOption) error {
	log := logOf(ctx)
	if log == nil {
		return c.Client.DeleteAllOf(ctx, obj, opts...)
	}
	kind, err := c.GroupVersionKindFor(obj)
	if err != nil {
		return err
	}
	doomed := &unstructured.UnstructuredList{}
	doomed.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	if err := c.List(ctx, doomed, &(&client.DeleteAllOfOptions{}).ApplyOptions(opts).ListOptions); err != nil && log.Dry {
		return err
	}
	if err := c.server(log).DeleteAllOf(passOn(ctx), obj, opts...); err != nil || isTrial(opts) {
		return err
	}
	for _, item := range doomed.Items {
		content, _ := item.MarshalJSON()
		log.note(Target{Cluster: c.cluster, Kind: kind.GroupKind(), ObjectKey: client.ObjectKeyFromObject(&item)}, content, nil)
	}
	return nil
}

// apply makes a request of a configuration, which is no object. The server's answer lands in the configuration.
func (c recording) apply(ctx context.Context, config runtime.ApplyConfiguration, subresource string, trial bool, send sender) error {
	if logOf(ctx) == nil {
		return send(ctx, c.Client)
	}
	obj := &unstructured.Unstructured{}
	content, err := json.Marshal(config)
	if err == nil {
		err = obj.UnmarshalJSON(content)
	}
	if err != nil {
		return err
	}
	patch := client.RawPatch(types.ApplyPatchType, content)
	return c.do(ctx, request{verb: update, obj: obj, patch: patch, subresource: subresource, trial: trial, send: func(ctx context.Context, c client.Client) error {
		if err := send(ctx, c); err != nil {
			return err
		}
		answer, err := json.Marshal(config)
		if err != nil {
			return err
		}
		obj.Object = nil
		return json.Unmarshal(answer, &obj.Object)
	}})
}

// isTrial reports whether the caller itself asks for a dry run.
func isTrial[Option comparable](opts []Option) bool {
	for _, opt := range opts {
		if any(opt) == any(client.DryRunAll) {
			return true
		}
	}
	return false
}

func (c recording) Status() client.SubResourceWriter { return c.SubResource("status") }

func (c recording) SubResource(name string) client.SubResourceClient {
	return recordingSubResource{c.Client.SubResource(name), c, name}
}

type recordingSubResource struct {
	client.SubResourceReader
	of   recording
	name string
}

func (s recordingSubResource) Create(ctx context.Context, obj, body client.Object, opts ...client.SubResourceCreateOption) error {
	// A token is made up on the spot, and stored nowhere.
	return s.of.do(ctx, request{verb: update, obj: obj, subresource: s.name, trial: isTrial(opts) || s.name == "token", send: func(ctx context.Context, c client.Client) error {
		return c.SubResource(s.name).Create(ctx, obj, body, opts...)
	}})
}

func (s recordingSubResource) Update(ctx context.Context, obj client.Object, opts ...client.SubResourceUpdateOption) error {
	return s.of.do(ctx, request{verb: update, obj: obj, subresource: s.name, trial: isTrial(opts), send: func(ctx context.Context, c client.Client) error {
		return c.SubResource(s.name).Update(ctx, obj, opts...)
	}})
}

func (s recordingSubResource) Patch(ctx context.Context, obj client.Object, patch client.Patch, opts ...client.SubResourcePatchOption) error {
	return s.of.do(ctx, request{verb: update, obj: obj, patch: patch, subresource: s.name, trial: isTrial(opts), send: func(ctx context.Context, c client.Client) error {
		return c.SubResource(s.name).Patch(ctx, obj, patch, opts...)
	}})
}

func (s recordingSubResource) Apply(ctx context.Context, config runtime.ApplyConfiguration, opts ...client.SubResourceApplyOption) error {
	return s.of.apply(ctx, config, s.name, isTrial(opts), func(ctx context.Context, c client.Client) error {
		return c.SubResource(s.name).Apply(ctx, config, opts...)
	})
}
