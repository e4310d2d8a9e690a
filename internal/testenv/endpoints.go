package testenv

import (
	"io"
	"net"
	"net/http"
	"regexp"
	"strconv"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
)

// FreeAddress returns a loopback address for a process to listen on.
func FreeAddress() string {
	ginkgo.GinkgoHelper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	defer listener.Close()
	return listener.Addr().String()
}

// Fetch returns a function, fit for Eventually, that reads a page of a process.
func Fetch(address, path string) func() (string, error) {
	return func() (string, error) {
		response, err := http.Get("http://" + address + path)
		if err != nil {
			return "", err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		return string(body), err
	}
}

// LiveHeap returns the bytes that survive a collection in the process with that --pprof-bind-address.
func LiveHeap(pprof string) int {
	ginkgo.GinkgoHelper()
	read := func() int { return fetchNumber(pprof, "/debug/pprof/heap?gc=1&debug=1", `HeapAlloc = (\d+)`) }
	return min(read(), read()) // Pools are emptied only by the second collection.
}

// Goroutines counts those of the process with that --pprof-bind-address.
func Goroutines(pprof string) int {
	ginkgo.GinkgoHelper()
	return fetchNumber(pprof, "/debug/pprof/goroutine?debug=1", `total (\d+)`)
}

func fetchNumber(address, path, pattern string) int {
	ginkgo.GinkgoHelper()
	page, err := Fetch(address, path)()
	gomega.Expect(page, err).To(gomega.MatchRegexp(pattern))
	number, err := strconv.Atoi(regexp.MustCompile(pattern).FindStringSubmatch(page)[1])
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	return number
}
