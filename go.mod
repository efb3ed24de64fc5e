module github.com/ibkit/ibkit

go 1.26.0

require (
	github.com/google/gopacket v1.1.19
	github.com/pkg/errors v0.9.1
	github.com/spf13/pflag v1.1.0
	golang.org/x/sys v0.50.0
	golang.org/x/term v0.48.0
	golang.org/x/text v0.44.0
	pgregory.net/rapid v1.3.0
)

require golang.org/x/net v0.64.0 // indirect
