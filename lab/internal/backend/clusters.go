package backend

import (
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
)

const (
	clusterCount = 16
	// firstRevision leaves room for the changes that made the first clusters.
	firstRevision = 2 * clusterCount
)

// clusters is the history of the ConfigMaps. It stores nothing: the clock gives
// the revision, and the revision gives the change, so a watch can resume anywhere.
type clusters struct {
	start time.Time
	tick  time.Duration
	churn bool
}

func newClusters(load Load) clusters {
	c := clusters{start: time.Now(), tick: time.Second / time.Duration(load.Rate), churn: load.Churn}
	if load.Idle {
		c.tick = 365 * 24 * time.Hour
	}
	return c
}

func (c clusters) revision() int {
	return firstRevision + int(time.Since(c.start)/c.tick)
}

// change returns what happened at a revision.
func (c clusters) change(revision int) (watch.EventType, corev1.ConfigMap) {
	switch {
	case !c.churn:
		return watch.Modified, cluster(revision%clusterCount, revision)
	case revision%2 == 0:
		return watch.Added, cluster(revision/2, revision)
	default:
		return watch.Deleted, cluster(revision/2-clusterCount, revision)
	}
}

// at returns the clusters that exist at a revision.
func (c clusters) at(revision int) []corev1.ConfigMap {
	oldest := revision - clusterCount + 1
	if c.churn {
		oldest = revision - 2*clusterCount
	}
	var list []corev1.ConfigMap
	for r := oldest; r <= revision; r++ {
		if kind, object := c.change(r); kind != watch.Deleted {
			list = append(list, object)
		}
	}
	return list
}

func cluster(id, revision int) corev1.ConfigMap {
	name := "cluster-" + strconv.Itoa(id)
	return corev1.ConfigMap{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       Namespace,
			Name:            name,
			UID:             types.UID("uid-" + name),
			ResourceVersion: strconv.Itoa(revision),
		},
	}
}
