package cli

import (
	"os"
	"runtime"
	"strconv"
	"testing"

	"github.com/caulk-dev/caulk/internal/read"
	"github.com/spf13/cobra"
)

func TestATargetsWordsAreQuotedAndHoldNoSecret(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("--pid needs Linux")
	}
	t.Chdir(t.TempDir())
	if err := os.WriteFile("it's $HOME", []byte("token"), 0o600); err != nil {
		t.Fatal(err)
	}
	var flags liveFlags
	cmd, pid := &cobra.Command{}, strconv.Itoa(os.Getpid())
	flags.register(cmd, 0, "")
	err := cmd.ParseFlags([]string{
		"--pid", pid, "--for=1h", "--target-insecure", "--target-token-file", "it's $HOME",
		"--target-metrics", "http://me:secret@[::1]:8080/stats?key=secret",
	})
	if err != nil {
		t.Fatal(err)
	}
	target, err := flags.open(t.Context(), sources{url: "http://me:secret@localhost:6060/debug/pprof/heap?key=secret"})
	if err != nil {
		t.Fatal(err)
	}
	defer target.close()
	want := "--pid " + pid + ` http://localhost:6060 --target-metrics 'http://[::1]:8080/stats' --target-token-file 'it'\''s $HOME' --target-insecure`
	if target.words != want {
		t.Errorf("got  %s\nwant %s", target.words, want)
	}
	for name, want := range map[string]string{"process 42": "--pid 42", "http://a/$(b)": "'http://a/$(b)'", "--output=x": "", "": "",
		"-l 'app=a' -n ops -c app": "-l 'app=a' -n ops -c app", "deploy/a -n ops; reboot": "", "deploy/a -n ops --server elsewhere": "",
	} {
		if got := wordsFor(read.IndexHeader{Target: name}); got != want {
			t.Errorf("wordsFor(%q) = %s, want %s", name, got, want)
		}
	}
	kept := map[string]string{"kubeconfig": "rec/config", "server": "elsewhere", "attach": "true", "target-ca": "$(a).pem"}
	want = "deploy/a -n ops --kubeconfig FILE --attach --target-ca '$(a).pem'"
	if got := wordsFor(read.IndexHeader{Target: "deploy/a -n ops", Flags: kept}); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
