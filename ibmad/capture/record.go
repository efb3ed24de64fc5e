package capture

import (
	"io"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/recording"
)

// Recorder is an [ibmad.Transport] that records what another one carries. It takes
// requests if that is an [ibmad.Responder]. Its method Err returns the error that
// stopped the recording, or nil. Close waits until all is written, and includes
// that error; it does not close the writer.
type Recorder = recording.Recorder

// Record returns a transport that works as t does, and writes each MAD that it
// is given or receives to w, as a pcap file. Keys are blanked. A multi-packet
// reply is written as the segments that carry it.
//
// It writes in the background, within 0.2 s. If a write fails, or w falls 256 MiB
// behind, the recording stops and the transport goes on: Close, and so
// [ibmad.Client.Close], returns the error. Close the recorder first, and then w.
func Record(t ibmad.Transport, w io.Writer) *Recorder { return recording.Start(t, w) }
