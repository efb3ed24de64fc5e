package main

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ibkit/ibkit/internal/testutil"
)

// await fetches a URL until its text is as wanted.
func await(tb testing.TB, address string, wanted func(text string) bool) string {
	tb.Helper()
	var text []byte
	for deadline := time.After(2 * time.Minute); ; {
		response, err := http.Get(address)
		if err == nil {
			text, err = io.ReadAll(response.Body)
			response.Body.Close()
		}
		if err == nil && wanted(string(text)) {
			return string(text)
		}
		select {
		case <-time.After(100 * time.Millisecond):
		case <-deadline:
			tb.Fatalf("%s: %v: %.2000s", address, err, text)
		}
	}
}

// server is the URL of a real Prometheus.
type server string

// startPrometheus runs Prometheus until the test ends.
func startPrometheus(t *testing.T, config, data string, flags ...string) server {
	t.Helper()
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	free.Close()
	cmd := exec.CommandContext(t.Context(), testutil.Need(t, "prometheus", "prometheus"), append(flags,
		"--config.file", testutil.WriteFile(t, "prometheus.yml", config),
		"--storage.tsdb.path", data, "--web.listen-address", free.Addr().String())...)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	address := "http://" + free.Addr().String()
	await(t, address+"/-/ready", func(text string) bool { return strings.Contains(text, "Ready") })
	return server(address)
}

// call decodes the data of a reply of the API.
func (s server) call(t *testing.T, path string, data any) {
	t.Helper()
	text := await(t, string(s)+"/api/v1/"+path, func(string) bool { return true })
	reply := struct {
		Error string
		Data  any
	}{Data: data}
	if err := json.Unmarshal([]byte(text), &reply); err != nil || reply.Error != "" {
		t.Fatalf("%s: %v: %s", path, err, text)
	}
}

// query returns a line for each series, with two digits of its value: "node=oak port=1 -> 7.5".
func (s server) query(t *testing.T, expr string, at time.Time) (lines []string) {
	t.Helper()
	var data struct {
		Result []struct {
			Metric map[string]string
			Value  [2]json.Number
		}
	}
	s.call(t, fmt.Sprintf("query?time=%d&query=%s", at.Unix(), url.QueryEscape(expr)), &data)
	for _, series := range data.Result {
		var line string
		for _, name := range slices.Sorted(maps.Keys(series.Metric)) {
			if !slices.Contains([]string{"__name__", "instance", "job", "guid", "peer_guid"}, name) {
				line += name + "=" + series.Metric[name] + " "
			}
		}
		value, _ := series.Value[1].Float64()
		lines = append(lines, fmt.Sprintf("%s-> %.2g", line, value))
	}
	slices.Sort(lines)
	return lines
}

// recording is scrapes of a simulated subnet, which took place on a fake clock.
type recording struct {
	text strings.Builder // as OpenMetrics
	last time.Time
}

var sampleLine = regexp.MustCompile(`(?m)^(infiniband_\w+)(?:\{(.*)\})? (\S+)$`)

func (r *recording) scrape(h http.Handler) {
	r.last = time.Now()
	fmt.Fprintf(&r.text, "up{instance=\"a\",job=\"infiniband\"} 1 %d\n", r.last.Unix())
	for _, m := range sampleLine.FindAllStringSubmatch(get(h, "").Body.String(), -1) {
		labels := strings.TrimSuffix(`instance="a",job="infiniband",`+m[2], ",")
		fmt.Fprintf(&r.text, "%s{%s} %s %d\n", m[1], labels, m[3], r.last.Unix())
	}
}

// serve starts a Prometheus that holds the recording, whose scrapes are a minute apart.
func (r *recording) serve(t *testing.T, config string) server {
	t.Helper()
	data := t.TempDir()
	promtool(t, "", "tsdb", "create-blocks-from", "openmetrics", testutil.WriteFile(t, "scrapes", r.text.String()+"# EOF\n"), data)
	// A recording has no marks where a series ends, so a query must not look further back than one scrape.
	return startPrometheus(t, config, data, "--query.lookback-delta", "50s")
}
