package wiretap_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"

	"sdn.cozystack.io/address-controller/test/wiretap"
)

const (
	// inChild is set for the process that runs the specs below, some of which must fail.
	inChild = "WIRETAP_TEST_CHILD"

	web       = "/api/v1/namespaces/shop/services/web"
	sentinel  = "/api/v1/namespaces/sentinel/services/sentinel"
	watch     = "/api/v1/services?watch=true"
	streaming = watch + "&sendInitialEvents=true"
)

var (
	// tap outlives the specs.
	tap    = wiretap.New()
	server *httptest.Server
	get    = wiretap.Is("get services")
)

// cases are specs, each with what its failure must say and what must be on the line that it names.
var cases = []struct {
	name, complaint, line string
	spec                  func()
}{
	{"a rule that fires", "", "", func() {
		tap.Once(get, wiretap.Fail)
		send(web)
	}},
	{"an unfired Once", "met no request", "tap.Once(", func() { tap.Once(get, wiretap.Fail) }},
	{"an unfired Always", "met no request", "tap.Always(", func() { tap.Always(get, wiretap.Fail).End() }},
	{"a rule of another tap", "met no request", "New().Once(", func() { wiretap.New().Once(get, wiretap.Fail) }},
	{"a rule that comes too late", `too late: "get services"`, "tap.Once(", func() {
		send(web)
		tap.Once(get, wiretap.Fail)
	}},
	{"a rule that only the teardown meets", "met no request", "tap.Once(", func() {
		tap.Once(get, wiretap.Fail)
		DeferCleanup(send, web)
	}},
	{"a rule that only a sentinel meets", "met no request", "tap.Once(", func() {
		tap.Once(get, wiretap.Fail)
		send(sentinel)
	}},
	{"a rule that the teardown adds", "met no request", "tap.Once(", func() {
		DeferCleanup(func() { tap.Once(get, wiretap.Fail) })
	}},
	{"a Hold that keeps an event back", "", "", func() {
		hold, events := tap.Hold(wiretap.Services), open(watch)
		go func() { _, _ = io.Copy(io.Discard, events) }()
		Eventually(hold.Fired).WithTimeout(time.Minute).Should(BeTrue())
		tap.Release(wiretap.Services)
	}},
	{"a Hold that keeps nothing back", "kept back no event of services", "tap.Hold(", func() {
		tap.Hold(wiretap.Services)
		tap.Release(wiretap.Services)
		send(watch)
	}},
	{"an Expire and a streamed list", "", "", func() {
		tap.Expire(wiretap.Services)
		send(streaming)
	}},
	{"an Expire with no relist", "no relist of services", "tap.Expire(", func() {
		tap.Expire(wiretap.Services)
		send(watch)
	}},
	{"faults that may not fire", "", "", func() {
		tap.Once(get, wiretap.Fail).MayNotFire()
		tap.Hold(wiretap.Claims).MayNotFire()
		tap.Expire(wiretap.Claims).MayNotFire()
	}},
}

var _ = Describe("A spec with", func() {
	BeforeEach(func() {
		server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = fmt.Fprintln(w, `{"type":"ADDED"}`)
		}))
		DeferCleanup(server.Close)
		send(web) // Uses up what the last spec left.
		tap.Forget()
	})
	for _, c := range cases {
		It(c.name, c.spec)
	}
})

func open(path string) io.Reader {
	client, err := rest.HTTPClientFor(tap.Wrap(&rest.Config{Host: server.URL}))
	Expect(err).NotTo(HaveOccurred())
	response, err := client.Get(server.URL + path) //nolint:bodyclose // The handler ends every reply, and the process is short-lived.
	Expect(err).NotTo(HaveOccurred())
	return response.Body
}

func send(path string) {
	_, err := io.Copy(io.Discard, open(path))
	Expect(err).NotTo(HaveOccurred())
}

func TestASpecFailsIfItsFaultNeverFires(t *testing.T) {
	if os.Getenv(inChild) != "" {
		RegisterFailHandler(Fail)
		RunSpecs(t, "Faults")
		return
	}
	specs := runSpecs(t)
	source, err := os.ReadFile("fault_test.go")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			g, spec := NewWithT(t), specs[c.name]
			if c.complaint == "" {
				g.Expect(spec.State).To(Equal(types.SpecStatePassed), spec.Failure.Message)
				return
			}
			g.Expect(spec.State).To(Equal(types.SpecStateFailed))
			g.Expect(spec.Failure.Message).To(ContainSubstring(c.complaint))
			named := regexp.MustCompile(`fault_test\.go:(\d+)`).FindAllStringSubmatch(spec.Failure.Message, -1)
			g.Expect(named).To(HaveLen(1))
			number, err := strconv.Atoi(named[0][1])
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(strings.Split(string(source), "\n")[number-1]).To(ContainSubstring(c.line))
		})
	}
}

// runSpecs runs the cases in a child process, and returns their reports by name.
func runSpecs(t *testing.T) map[string]SpecReport {
	g, file := NewWithT(t), filepath.Join(t.TempDir(), "report.json")
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-ginkgo.json-report="+file)
	child.Env = append(os.Environ(), inChild+"=true")
	output, _ := child.CombinedOutput() // The report says what failed.
	text, err := os.ReadFile(file)
	g.Expect(err).NotTo(HaveOccurred(), string(output))
	var reports []Report
	g.Expect(json.Unmarshal(text, &reports)).To(Succeed())
	specs := map[string]SpecReport{}
	for _, spec := range reports[0].SpecReports {
		specs[spec.LeafNodeText] = spec
	}
	return specs
}
