// Ibkit-exporter serves the counters of a whole subnet to Prometheus. It sweeps in the
// background, and each scrape gets the last sweep that has finished.
package main

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"runtime/debug"
	"time"

	"github.com/spf13/cobra"

	"github.com/ibkit/ibkit/cmd/internal/cli"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/mlx"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/smp"
)

type flags struct {
	*cli.Live
	pmKeys                  *cli.ClassKeys
	listen                  string
	interval, discoverEvery time.Duration
	scanRate                int
	noSubscribe             bool
	clearStuck              bool
	vendorKeys              *cli.ClassKeys
	devices                 deviceWatcher
}

func main() { cli.Main(newCommand()) }

func newCommand() *cobra.Command {
	f := new(flags)
	cmd := &cobra.Command{
		Use:   "ibkit-exporter",
		Short: "Serve the metrics of an InfiniBand subnet to Prometheus",
		Long: `Sweeps the subnet's counters at an interval, and serves them at /metrics until it
is stopped. With --json it prints a line about each sweep.`,
		Example: `ibkit-exporter --demo
ibkit-exporter --listen :9315 -C mlx5_0`,
		Args: cobra.ArbitraryArgs,
		RunE: cli.Run(f.run),
	}
	set := cmd.Flags()
	set.StringVar(&f.listen, "listen", "127.0.0.1:9315", "serve at this `ADDRESS`")
	set.DurationVar(&f.interval, "interval", 15*time.Second, "`TIME` from one sweep to the next")
	set.DurationVar(&f.discoverEvery, "look-every", pma.DefaultLookEvery,
		"longest `TIME` between two discoveries of the nodes, links and SLs")
	set.DurationVar(&f.devices.interval, "devices-every", 5*time.Minute,
		"`TIME` between two readings of firmware, temperatures, fans, modules and bit errors; 0 for none")
	set.IntVar(&f.scanRate, "scan-rate", smp.DefaultScanRate,
		"between sweeps, read the cables in turn with at most `N` SMPs a second")
	set.BoolVar(&f.clearStuck, "clear-stuck", false, "clear a counter that is at its maximum; other monitors see a reset")
	set.BoolVar(&f.noSubscribe, "no-subscribe", false, "leave the port's notices to another process")
	f.Live = cli.LiveFlags(set)
	f.pmKeys = cli.PMKeyFlags(set)
	f.vendorKeys = cli.VendorKeyFlags(set)
	f.SAFlag()
	return cmd
}

func (f *flags) run(ctx context.Context, args []string) error {
	switch {
	case len(args) > 0:
		return cli.Usagef("unexpected argument %q", args[0])
	case f.interval <= 0 || f.discoverEvery < 0 || f.devices.interval < 0:
		return cli.Usagef("--interval must be above zero, and --look-every and --devices-every not below it")
	case f.scanRate < 1:
		return cli.Usagef("--scan-rate must be at least 1")
	}
	if err := f.setUpDevices(); err != nil {
		return err
	}
	monitor, err := f.monitor()
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", f.listen)
	if err != nil {
		return err
	}
	cli.Warn("serving http://%v/metrics", listener.Addr())
	log := journal{json: f.JSON, fault: cli.Fault{Mended: "every port is read again"}}
	return serve(ctx, listener, monitor, &f.devices, f.interval, log.note)
}

func (f *flags) setUpDevices() error {
	keys, err := f.vendorKeys.Read()
	f.devices.options = []mlx.Option{mlx.WithKeys(keys)}
	if f.SA {
		f.devices.options = append(f.devices.options, mlx.WithVerify(sa.Verify))
	}
	return err
}

// monitor opens the port, so that a host that has none fails at once.
func (f *flags) monitor() (*pma.Monitor, error) {
	subnet, err := f.subnetOption()
	if err != nil {
		return nil, err
	}
	pmKeys, err := f.pmKeys.Read()
	if err != nil {
		return nil, err
	}
	options := []pma.MonitorOption{subnet, pma.WithTotals(exported()), pma.WithLookEvery(f.discoverEvery)}
	if f.noSubscribe {
		options = append(options, pma.WithoutNotices())
	}
	if f.clearStuck {
		options = append(options, pma.WithClearStuck())
	}
	open := f.Client
	if _, err := open(); err != nil {
		return nil, err
	}
	return pma.NewMonitor(func() (*ibmad.Client, pma.SLSource, error) {
		client, err := open()
		open = f.Reopen
		if err != nil {
			return nil, nil, err
		}
		// Each discovery renews the SLs, so they expire only while the SA does not answer.
		paths := sa.NewCache(client, sa.WithExpiry(sa.DefaultExpiry+f.discoverEvery+f.interval))
		f.devices.use(client, paths)
		return client, pma.Keyed(paths, pmKeys), nil
	}, options...), nil
}

func (f *flags) subnetOption() (pma.MonitorOption, error) {
	keys, keysErr := f.Keys()
	names, namesErr := f.Names()
	err := errors.Join(keysErr, namesErr)
	if !f.SA {
		return pma.WithSubnet(func(ctx context.Context, client *ibmad.Client) (*smp.Subnet, error) {
			return smp.Discover(ctx, client, smp.WithKeys(keys), smp.WithAliases(names), smp.WithScanRate(f.scanRate))
		}, nil), err
	}
	return pma.WithSubnet(func(ctx context.Context, client *ibmad.Client) (*smp.Subnet, error) {
		subnet, err := sa.ReadSubnet(ctx, client)
		names.Apply(subnet)
		return subnet, err
	}, sa.Verify), err
}

// serve sweeps and answers scrapes until ctx ends, and then lets those under way finish.
func serve(
	ctx context.Context, listener net.Listener, monitor *pma.Monitor, devices *deviceWatcher,
	interval time.Duration, note func(*pma.Snapshot, error),
) error {
	const grace = 3 * time.Second

	// A sweep allocates in a burst and is then idle, so collecting more often saves memory at little cost.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(30)
	}
	metrics := newHandler(devices)
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", metrics)
	mux.Handle("GET /{$}", http.RedirectHandler("metrics", http.StatusFound))
	server := &http.Server{
		Handler: mux, ReadTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: 5 * time.Minute,
	}

	sweeping, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() { stop(server.Serve(listener)) }()
	for snapshot, err := range monitor.Watch(sweeping, interval) {
		note(snapshot, err)
		metrics.publish(snapshot)
		if snapshot != nil {
			devices.startIfDue(sweeping, snapshot.Subnet)
		}
	}
	devices.reading.Wait()
	if ctx.Err() == nil {
		return errors.Join(context.Cause(sweeping), monitor.Close())
	}
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
	defer cancel()
	if server.Shutdown(closing) != nil {
		_ = server.Close() // a scraper that has stalled
	}
	return monitor.Close()
}
