package snapshot

import (
	"strings"
	"testing"
)

func TestADenialNamesWhatStandsInTheWay(t *testing.T) {
	const none, usual, tracing = "0000000000000000", "00000000a80425fb", "00000000a80c25fb"
	status := func(uid, gid, capabilities string) map[string]string {
		return map[string]string{
			"Uid": strings.Repeat(uid+"\t", 4), "Gid": strings.Repeat(gid+"\t", 4),
			"CapEff": capabilities, "CapPrm": capabilities, "Seccomp": "2",
		}
	}
	user, root := status("65532", "65532", none), status("0", "0", tracing)
	for name, test := range map[string]struct {
		circumstances
		want Barrier
	}{
		"another group":            {circumstances{own: status("65532", "0", none), theirs: user, yamaScope: "1"}, OtherUser},
		"root in a container":      {circumstances{own: status("0", "0", usual), theirs: user}, OtherUser},
		"a process that hides":     {circumstances{own: user, theirs: user, ownedByRoot: true}, Undumpable},
		"root with less":           {circumstances{own: status("0", "0", none), theirs: status("0", "0", usual), ownedByRoot: true}, MoreCapable},
		"Yama":                     {circumstances{own: user, theirs: user, yamaScope: "1", attaching: true, systemCall: true}, Yama},
		"Yama guards no file":      {circumstances{own: user, theirs: user, yamaScope: "1"}, SecurityModule},
		"Yama for root too":        {circumstances{own: root, theirs: user, yamaScope: "3", attaching: true}, YamaForAll},
		"a filter":                 {circumstances{own: user, theirs: user, yamaScope: "0", attaching: true, systemCall: true}, Seccomp},
		"root with the capability": {circumstances{own: root, theirs: user, yamaScope: "1", attaching: true}, SecurityModule},
	} {
		got := test.denial(1)
		if got.Barrier != test.want {
			t.Errorf("%s: got %v", name, got)
		}
		if test.own["CapEff"] == tracing && strings.Contains(got.Error(), "CAP_SYS_PTRACE") {
			t.Errorf("%s: asks for what caulk has: %v", name, got)
		}
	}
}
