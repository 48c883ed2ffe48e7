kind: informer-cache
class: large
title: Many objects from lists and watches are held, as in an informer cache
explanation: |
  An informer keeps a copy of every object of its kind, in every namespace unless it is told
  otherwise. With controller-runtime, a single Get or List through the manager's client starts
  one. Reading one Secret thus caches every Secret in the cluster. This memory follows the size of
  the cluster, not the age of the process.

  A profile shows where the objects were decoded, not who keeps them: code that holds on to old
  copies from the cache looks the same. Protobuf decoding names the type, and JSON decoding does
  not. Stripping managedFields helps only if the bytes are under FieldsV1.
fix: >-
  Cache only what you need, with selectors in Cache.ByObject or with OnlyMetadata. Read rarely
  used kinds without the cache.
example: |
  mgr, err := ctrl.NewManager(cfg, ctrl.Options{
      Cache: cache.Options{
          ByObject: map[client.Object]cache.ByObject{
              &corev1.Secret{}: {Label: labels.SelectorFromSet(labels.Set{"app": "mine"})},
          },
          DefaultTransform: cache.TransformStripManagedFields(),
      },
  })
# Every controller has a cache, and tens of megabytes are usual.
counts_from:
  mib: 100
signs:
  heap:
    - k8s.io/client-go/tools/cache.(*Reflector).list
    - k8s.io/client-go/tools/cache.(*Reflector).watchList
    - k8s.io/client-go/tools/cache.(*Reflector).ListAndWatch...
    - k8s.io/client-go/tools/cache.(*threadSafeMap).Add
    - k8s.io/client-go/tools/cache.(*threadSafeMap).Update
    # These run the user's transform.
    - k8s.io/client-go/tools/cache.(*RealFIFO).add...
    - k8s.io/client-go/tools/cache.(*DeltaFIFO).queueAction...
    # A watch decodes in a goroutine of its own, with no frame of the reflector.
    - k8s.io/apimachinery/pkg/watch.(*StreamWatcher).receive
  decoding:
    - k8s.io/client-go/tools/cache.(*Reflector).list
    - k8s.io/client-go/tools/cache.(*RealFIFO).add...
    - k8s.io/client-go/tools/cache.(*DeltaFIFO).queueAction...
    - k8s.io/apimachinery/pkg/watch.(*StreamWatcher).receive
  metadata:
    - k8s.io/apimachinery/pkg/apis/meta/v1.(*ObjectMeta).Unmarshal
  managed_fields:
    - k8s.io/apimachinery/pkg/apis/meta/v1.(*ManagedFieldsEntry).Unmarshal
    - k8s.io/apimachinery/pkg/apis/meta/v1.(*FieldsV1).Unmarshal...
  related:
    - k8s.io/client-go/tools/cache....
    - k8s.io/client-go/tools/pager...
    - k8s.io/api/...
    - k8s.io/apimachinery/pkg/apis/meta/...
    - k8s.io/apimachinery/pkg/runtime...
    - sigs.k8s.io/json...
  row:
    - k8s.io/api/core/v1.(*Secret).Unmarshal
    - k8s.io/api/core/v1.(*SecretList).Unmarshal
    - k8s.io/api/core/v1.(*ConfigMap).Unmarshal
    - k8s.io/api/core/v1.(*ConfigMapList).Unmarshal
    - k8s.io/api/core/v1.(*PodList).Unmarshal
    - k8s.io/api/core/v1.(*PodSpec).Unmarshal
    - k8s.io/api/core/v1.(*PodStatus).Unmarshal
    - k8s.io/api/core/v1.(*Container).Unmarshal
    - k8s.io/api/core/v1.(*NodeStatus).Unmarshal
    - k8s.io/apimachinery/pkg/apis/meta/v1.(*ObjectMeta).Unmarshal
    - k8s.io/apimachinery/pkg/apis/meta/v1.(*FieldsV1).Unmarshal
    - k8s.io/apimachinery/pkg/apis/meta/v1.(*FieldsV1).UnmarshalJSON
    - k8s.io/api/core/v1.(*Pod).Unmarshal
    - k8s.io/api/core/v1.(*Node).Unmarshal
    # Kubernetes's own copy of encoding/json decodes its objects.
    - sigs.k8s.io/json/internal/golang/encoding/json.(*decodeState)...
    - k8s.io/apimachinery/pkg/apis/meta/v1/unstructured.unstructuredJSONScheme.Decode
  holder:
    - cache.threadSafeMap
  words:
    - managedFields
    - FieldsV1
