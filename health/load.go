package health

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/internal/lines"
	"github.com/ibkit/ibkit/mlx"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/smp"
)

// Load takes the facts from a snapshot that [Facts.Save] wrote, from ibdiagnet2.db_csv,
// or what little any other topology file has. It does not take over ibdiagnet's own
// findings. What the file lacks is in [Facts.Gaps], and is no error.
func Load(r io.Reader, options ...Option) (*Facts, error) {
	s := settingsOf(options)
	r, isSnapshot := lines.SniffSnapshot(r)
	if !isSnapshot {
		return loadTopology(r, s)
	}
	f, err := loadSnapshot(r)
	if err != nil {
		return nil, err
	}
	s.names.Apply(f.Subnet)
	return s.addTo(f), nil
}

func loadTopology(r io.Reader, s settings) (*Facts, error) {
	db, err := dump.ReadDatabase(r)
	if db == nil {
		return nil, err
	}
	f := s.newFacts()
	s.names.Apply(db.Subnet)
	f.setSubnet(db.Subnet, err)
	for topic, has := range map[Topic]bool{
		TopicPorts: db.Has("PORTS"), TopicManagers: db.Has("SM_INFO"), TopicCounters: db.Has("PM_INFO") || db.Has("PM_DELTA"),
		TopicPKeys: db.Has("PKEY"), TopicTables: false, TopicMulticast: false,
		TopicDevices: len(db.Firmware)+len(db.Temperatures)+len(db.Modules) > 0,
	} {
		switch {
		case has:
		case len(db.Sections) == 0:
			f.Gaps[topic] = errOnlyTopology
		default:
			f.Gaps[topic] = fmt.Errorf("the file does not have the %s", contents[topic])
		}
	}
	if !db.Has("PORTS") && f.Gaps[TopicSubnet] == nil {
		f.Gaps[TopicSubnet] = incomplete(errors.New("a topology file leaves out the nodes that did not answer"))
	}
	f.Managers, f.Counters, f.Devices, f.PKeys = db.Managers, countersOf(db), devicesOf(db), smp.PKeyTables{}
	if len(f.Counters) > 0 && len(db.Deltas.Rows) == 0 {
		f.Gaps[TopicCounters] = incomplete(errors.New("the file has only one reading, " +
			"so it does not show which counters grow"))
	}
	for port, keys := range db.PKeys {
		// The file does not say whether a switch's port enforces its keys.
		if port.IsEndPort() {
			f.PKeys[port] = smp.PKeyTable{Keys: keys}
		}
	}
	return f, nil
}

var errOnlyTopology = errors.New("a topology file has only nodes, cables and LIDs")

var contents = map[Topic]string{
	TopicPorts: "ports' states", TopicManagers: "subnet managers", TopicCounters: "counters", TopicPKeys: "P_Key tables",
	TopicTables: "forwarding tables", TopicMulticast: "multicast tables", TopicDevices: "devices' firmware and sensors",
}

func countersOf(db *dump.Database) []PortCounters {
	all, none := make([]PortCounters, 0, len(db.Counters.Rows)), new(pma.Counters)
	index := make(map[*smp.Port]int, len(db.Counters.Rows))
	of := func(port *smp.Port) *PortCounters {
		i, known := index[port]
		if !known {
			i, index[port] = len(all), len(all)
			all = append(all, PortCounters{port, none, none})
		}
		return &all[i]
	}
	for port, counters := range errorCounters(db.Counters, true) {
		of(port).Total = counters
	}
	for port, counters := range errorCounters(db.Deltas, false) {
		of(port).Growth = counters
	}
	return all
}

// errorCounters yields the rows of a table. Totals can be stuck, and growths cannot.
func errorCounters(table dump.Counters, totals bool) iter.Seq2[*smp.Port, *pma.Counters] {
	kinds := slices.Collect(pma.ErrorCounters.All())
	columns := make([]int, len(kinds))
	for i, counter := range kinds {
		columns[i] = table.Column(counter.String())
	}
	return func(yield func(*smp.Port, *pma.Counters) bool) {
		var pool counterPool
		for _, row := range table.Rows {
			var counters pma.Counters
			for i, column := range columns {
				if column < 0 {
					continue
				}
				count, invalid := row.Values[column], slices.Contains(row.Invalid, column)
				if count != dump.Absent {
					stuck := totals && slices.Contains(row.Narrow, column) && count == kinds[i].NarrowMax()
					counters.Put(kinds[i], pma.Value{Count: count, Stuck: stuck, Invalid: invalid})
				} else if invalid {
					counters.Put(kinds[i], pma.Value{Invalid: true})
				}
			}
			if !yield(row.Port, pool.share(counters)) {
				return
			}
		}
	}
}

func devicesOf(db *dump.Database) (all []*mlx.Device) {
	byNode := map[*smp.Node]*mlx.Device{}
	device := func(n *smp.Node) *mlx.Device {
		if byNode[n] == nil {
			byNode[n] = &mlx.Device{GUID: n.GUID, DeviceID: n.DeviceID}
			all = append(all, byNode[n])
		}
		return byNode[n]
	}
	for _, f := range db.Firmware {
		d := device(f.Node)
		d.DeviceID, d.Firmware = f.DeviceID, mlx.Firmware{PSID: f.PSID,
			Version: mlx.Version{Major: f.Major, Minor: f.Minor, SubMinor: f.SubMinor}}
	}
	for _, t := range db.Temperatures {
		d := device(t.Node)
		d.Sensors = append(d.Sensors, mlx.Sensor{Temperature: t.Celsius})
	}
	for _, m := range db.Modules {
		module := &mlx.Module{Vendor: m.Vendor, PartNumber: m.Part, SerialNumber: m.Serial}
		if m.HasTemperature {
			module.Temperature = &mlx.Level{Value: m.Celsius}
		}
		d := device(m.Port.Node)
		d.Ports = append(d.Ports, mlx.Port{Num: m.Port.Num, Module: module})
	}
	return all
}
