# What tells one Kubernetes object from another, for metric labels and the keys of maps.

# The fields and methods that give an object's name or UID.
names:
  - k8s.io/apimachinery/pkg/apis/meta/v1.ObjectMeta.Name
  - k8s.io/apimachinery/pkg/apis/meta/v1.ObjectMeta.UID
  - k8s.io/apimachinery/pkg/apis/meta/v1.(*ObjectMeta).GetName
  - k8s.io/apimachinery/pkg/apis/meta/v1.(*ObjectMeta).GetUID
  - k8s.io/apimachinery/pkg/apis/meta/v1.Object.GetName
  - k8s.io/apimachinery/pkg/apis/meta/v1.Object.GetUID
  - k8s.io/apimachinery/pkg/apis/meta/v1/unstructured.(*Unstructured).GetName
  - k8s.io/apimachinery/pkg/apis/meta/v1/unstructured.(*Unstructured).GetUID
  - k8s.io/apimachinery/pkg/types.NamespacedName.Name
  - k8s.io/apimachinery/pkg/types.NamespacedName.String
  - k8s.io/client-go/tools/cache.MetaNamespaceKeyFunc

# More that do so for the key of a map.
keys:
  - sigs.k8s.io/controller-runtime/pkg/reconcile.Request.NamespacedName
  - sigs.k8s.io/controller-runtime/pkg/client.ObjectKeyFromObject
  - k8s.io/client-go/tools/cache.DeletionHandlingMetaNamespaceKeyFunc
  - k8s.io/client-go/tools/cache.MetaObjectToName
  - k8s.io/client-go/tools/cache.SplitMetaNamespaceKey

# The functions whose result holds their arguments' text.
joins: [fmt.Sprint..., strings.Join, strings.ToLower, strings.Replace..., path.Join]

# The types whose objects come and go. Helm and Kustomize make a Secret or a ConfigMap for each
# revision, and autoscalers replace nodes and machines.
transient: [ReplicaSet, EndpointSlice, Event, Lease, Secret, ConfigMap, Node, PersistentVolume, Order, Challenge]

# So do those of every type whose name ends in one of these.
transient_endings:
  [Pod, Job, Revision, Machine, Attachment, Claim, Request, Run, Runner, Workflow, Workload, Build, Execution, Session,
   Backup, Restore, Snapshot]

# The types that come and go with applications. That is enough for a warning about a map.
deployed: [Namespace, Deployment, StatefulSet, DaemonSet, Service, Endpoints, Ingress, ServiceAccount]
