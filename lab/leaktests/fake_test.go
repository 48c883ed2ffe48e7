package leaktests

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/kubernetes/typed/core/v1/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/caulk-dev/caulk/kit/leaktest"
)

func TestTheFakeIsExplainedAndItsAdviceWorks(t *testing.T) {
	core := &fake.FakeCoreV1{Fake: &clienttesting.Fake{}}
	core.AddReactor("*", "*", clienttesting.ObjectReaction(clienttesting.NewObjectTracker(scheme.Scheme, scheme.Codecs.UniversalDecoder())))
	pods := core.Pods("default")
	pod, err := pods.Create(t.Context(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "a"}}, metav1.CreateOptions{})
	if err != nil {
		t.Fatal(err)
	}
	reconcile := func() {
		if _, err := pods.Update(t.Context(), pod, metav1.UpdateOptions{}); err != nil {
			t.Fatal(err)
		}
	}

	err = leaktest.Find(reconcile, leaktest.Calls(10), leaktest.Settle(0))
	t.Log(err)
	if err == nil || !strings.Contains(err.Error(), "client-go's fake, which keeps a copy of every action") {
		t.Errorf("got %v, want a word about the fake", err)
	}
	leaktest.Check(t, func() {
		reconcile()
		core.ClearActions()
	})
}
