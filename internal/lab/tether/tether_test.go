package tether_test

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/internal/lab/tether"
)

// family is a child that ignores polite signals and has a child of its own.
const family = `trap '' INT TERM; sleep 600 & echo started; wait`

// With this variable set, the test binary plays a parent that is about to be killed.
const parentVariable = "TETHER_TEST_PARENT"

func init() {
	if os.Getenv(parentVariable) == "" {
		return
	}
	t, err := tether.New()
	if err != nil {
		panic(err)
	}
	cmd := t.Command("sh", "-c", family)
	cmd.Stdout = os.Stdout
	panic(cmd.Run())
}

// startFamily returns a channel that closes once no process holds the command's output.
func startFamily(cmd *exec.Cmd) <-chan struct{} {
	GinkgoHelper()
	output, err := cmd.StdoutPipe()
	Expect(err).NotTo(HaveOccurred())
	Expect(cmd.Start()).To(Succeed())
	Expect(bufio.NewReader(output).ReadString('\n')).To(Equal("started\n"))
	gone := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, output)
		_ = cmd.Wait()
		close(gone)
	}()
	return gone
}

// collectGarbage returns once the finalizers of what was garbage have run: those of a round run before the next round's.
func collectGarbage() {
	for range 2 {
		finalized := make(chan struct{})
		runtime.SetFinalizer(new([64]byte), func(*[64]byte) { close(finalized) })
		runtime.GC()
		<-finalized
	}
}

// readLifeline does what the children do, without waiting. The end of the file is no error.
func readLifeline(t *tether.Tether) error {
	pipe, err := syscall.Open(t.Path("lifeline"), syscall.O_RDONLY|syscall.O_NONBLOCK, 0)
	Expect(err).NotTo(HaveOccurred())
	defer syscall.Close(pipe)
	_, err = syscall.Read(pipe, make([]byte, 1))
	return err
}

var _ = Describe("A tether", func() {
	var t *tether.Tether

	BeforeEach(func() {
		var err error
		t, err = tether.New()
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(t.Close)
	})

	It("passes on arguments and the exit code", func() {
		output, err := t.Command("sh", "-c", `printf '[%s]' "$@"; exit 3`, "sh", "it's", "", "$HOME *").Output()
		Expect(string(output)).To(Equal("[it's][][$HOME *]"))
		Expect(err).To(MatchError("exit status 3"))
	})

	It("holds through garbage collections, and takes processes and files along when closed", func() {
		gone := startFamily(t.Command("sh", "-c", family))
		collectGarbage()
		Expect(readLifeline(t)).To(MatchError(syscall.EAGAIN), "the pipe has lost its writer")
		Expect(gone).NotTo(BeClosed())

		Expect(t.Close()).To(Succeed())

		Eventually(gone).Should(BeClosed())
		Expect(t.Path("")).NotTo(BeADirectory())
	})

	It("kills what a launcher started", func() {
		launcher, err := t.Launcher("sh", "export WORD=started")
		Expect(err).NotTo(HaveOccurred())
		cmd := exec.Command(launcher, "-c", "echo $WORD; sleep 600")
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		gone := startFamily(cmd)

		t.Cut()

		Eventually(gone).Should(BeClosed())
	})

	It("kills what starts too late", func() {
		t.Cut()
		Expect(t.Command("sleep", "60").Run()).To(MatchError("signal: killed"))
	})

	It("leaves no process and no file after kill -9 of the parent", func() {
		tempDir := GinkgoT().TempDir()
		parent := exec.Command(os.Args[0])
		parent.Env = append(os.Environ(), parentVariable+"=true", "TMPDIR="+tempDir)
		gone := startFamily(parent)
		Expect(os.ReadDir(tempDir)).To(HaveLen(1))

		Expect(parent.Process.Kill()).To(Succeed())

		Eventually(gone).Should(BeClosed())
		Eventually(os.ReadDir).WithArguments(tempDir).Should(BeEmpty())
	})
})
