package smp

import (
	"cmp"

	"github.com/ibkit/ibkit/ibmad"
)

// underWay is the number of pending requests above which a job starts on no further
// switch. So many fill the client's window, and the state of thousands would not fit
// the CPU's cache.
const underWay = 3 * ibmad.DefaultMaxSMPs / 2

// tasksPerDevice returns how many SMPs one device may have pending. That is one while
// other work waits: a device answers one SMP at a time, so a second SMP would mostly
// take up room in the client's window.
func tasksPerDevice(p *pipeline) int {
	if p.Len() >= ibmad.DefaultMaxSMPs {
		return 1
	}
	return ibmad.MaxPerAddress
}

// pipeline is an [ibmad.Pipeline] for SMPs.
type pipeline struct {
	*ibmad.Pipeline
	spare []*piped
}

// piped is a query in a pipeline. It is reused, since a job can have millions.
type piped struct {
	query
	pipeline *pipeline
	then     func(error)
	onReply  func(ibmad.Reply, error) // the method value of answered, allocated once
	room     [dataSize]byte           // for the data of a Set
}

func newPipeline(client *ibmad.Client) *pipeline { return &pipeline{Pipeline: client.Pipeline()} }

// get adds a Get. The reply is decoded just before then is called.
func (p *pipeline) get(to Address, modifier int64, into ibmad.Attribute, then func(error)) {
	p.add(to, modifier, nil, into, then)
}

// add is like get, but sends a Set if value is not nil.
func (p *pipeline) add(to Address, modifier int64, value, into ibmad.Attribute, then func(error)) {
	var q *piped
	if last := len(p.spare) - 1; last >= 0 {
		q, p.spare = p.spare[last], p.spare[:last]
	} else {
		q = &piped{pipeline: p}
		q.onReply = q.answered
	}
	q.query, q.then = query{method: ibmad.MethodGet, to: to, modifier: modifier, into: into}, then
	var err error
	if value != nil {
		q.method = ibmad.MethodSet
		q.data, err = value.AppendBinary(q.room[:0])
	}
	q.send(err)
}

// send adds the query to the pipeline, unless it has failed already.
func (q *piped) send(failure error) {
	request, err := q.request()
	if err := cmp.Or(failure, err); err != nil {
		q.pipeline.Add(nil, func(ibmad.Reply, error) { q.finish(err) }) // reported in order, like any other error
	} else {
		q.pipeline.Add(&request, q.onReply)
	}
}

func (q *piped) answered(reply ibmad.Reply, err error) {
	if q.fallBack(err) {
		q.send(nil)
	} else {
		q.finish(q.take(&reply, err))
	}
}

func (q *piped) finish(err error) {
	q.pipeline.spare = append(q.pipeline.spare, q)
	q.then(err)
}
