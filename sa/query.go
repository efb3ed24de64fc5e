package sa

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/ibkit/ibkit/ibmad"
)

// DefaultTableTimeout is how long a table is waited for before it is asked for a
// second and last time. It is long because the SA works out the whole table for
// each request, and it has to cover the transfer.
const DefaultTableTimeout = 20 * time.Second

// HasCapabilities is the modifier with which a filter for [PortInfoRecord]s selects
// the ports that have its capability bits, whatever others they have.
const HasCapabilities ibmad.Modifier = 1 << 31

var errNoClient = errors.New("there is no client to ask the SA through")

// Option changes one query.
type Option func(*query)

type query struct {
	header   Header
	zeros    []any // pointers into the filter
	modifier ibmad.Modifier
	timeout  time.Duration
	attempts int             // zero for as many as the client makes
	from     ibmad.LocalPort // zero if it has yet to be read
}

func newQuery(client *ibmad.Client, q query, options []Option) *query {
	q.header.SMKey = client.SAKey()
	for _, option := range options {
		option(&q)
	}
	return &q
}

func withoutKey(q *query) { q.header.SMKey = 0 }

// from spares a query the reading of the local port. Following a subnet manager
// that moves is then up to the caller.
func from(local ibmad.LocalPort) Option { return func(q *query) { q.from = local } }

// once sends a query only once. It is for a table whose records can be read in another way if it
// does not come.
func once(q *query) { q.attempts = 1 }

// WithZero makes a field of the filter count though it is zero. Pass its address:
//
//	filter := &sa.PortInfoRecord{EndPortLID: 7}
//	port0, err := sa.Get(ctx, client, filter, sa.WithZero(&filter.Port))
func WithZero[F any](field *F) Option {
	return func(q *query) { q.zeros = append(q.zeros, field) }
}

// WithMask adds components to those that follow from the filter. For a record
// type of your own, these are the only components.
func WithMask(mask Mask) Option { return func(q *query) { q.header.Mask |= mask } }

// WithSMKey makes the query a trusted one, which also sees P_Key tables, the
// members of multicast groups, and keys. The SA does not answer a wrong key.
// [ibmad.WithSAKey] gives a key to all queries of a client, those of a [Cache] too.
func WithSMKey(key ibmad.Key) Option {
	return func(q *query) { q.header.SMKey = cmp.Or(key, q.header.SMKey) }
}

// WithModifier sets the attribute modifier, such as [HasCapabilities].
func WithModifier(modifier ibmad.Modifier) Option { return func(q *query) { q.modifier = modifier } }

// WithTimeout makes each attempt wait at least this long. For a table it takes
// the place of [DefaultTableTimeout].
func WithTimeout(d time.Duration) Option { return func(q *query) { q.timeout = d } }

// Get returns the one record that matches each field of the filter that is not
// zero. If there is none, or more than one, the error matches [StatusNoRecords]
// or [StatusTooManyRecords].
//
//	node, err := sa.Get(ctx, client, &sa.NodeRecord{LID: 7})
func Get[R any, P Record[R]](ctx context.Context, client *ibmad.Client, filter P, options ...Option) (R, error) {
	return exchange(ctx, client, ibmad.MethodGet, filter, options)
}

// exchange sends a request that is answered with one record.
func exchange[R any, P Record[R]](
	ctx context.Context, client *ibmad.Client, method ibmad.Method, filter P, options []Option,
) (R, error) {
	var record R
	reply, err := ask(ctx, client, method, filter, newQuery(client, query{}, options))
	if err == nil {
		err = P(&record).UnmarshalBinary(reply.Data)
	}
	return record, queryError[R](method, err)
}

// GetTable returns all records that match each field of the filter that is not
// zero. It is not an error if none matches. If only the start of the table
// arrived, it returns those records and a partial error that matches [ErrCut].
//
//	links, err := sa.GetTable(ctx, client, &sa.LinkRecord{FromLID: 7})
func GetTable[R any, P Record[R]](ctx context.Context, client *ibmad.Client, filter P, options ...Option) ([]R, error) {
	records, err := getTable(ctx, client, filter, options...)
	return records, labelCut[R](err)
}

func getTable[R any, P Record[R]](ctx context.Context, client *ibmad.Client, filter P, options ...Option) ([]R, error) {
	q := newQuery(client, query{timeout: DefaultTableTimeout, attempts: 2}, options)
	reply, err := ask(ctx, client, ibmad.MethodGetTable, filter, q)
	if errors.Is(err, StatusNoRecords) {
		return nil, nil
	} else if err != nil {
		return nil, queryError[R](ibmad.MethodGetTable, err)
	}
	return decodeTable[R, P](reply)
}

func queryError[R any](method ibmad.Method, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("SA %v %s: %w", method, reflect.TypeFor[R]().Name(), err)
}

// ask sends one query.
func ask[R any, P Record[R]](
	ctx context.Context, client *ibmad.Client, method ibmad.Method, filter P, q *query,
) (ibmad.Reply, error) {
	if err := ibmad.CheckClass(P(new(R)), ibmad.ClassSA); err != nil {
		return ibmad.Reply{}, err
	}
	data, err := encodeFilter(filter, q)
	if err != nil {
		return ibmad.Reply{}, err
	}
	header, err := q.header.AppendBinary(nil)
	if err != nil {
		return ibmad.Reply{}, err
	}
	return send(ctx, client, q, &ibmad.Request{
		Class: ibmad.ClassSA, ClassVersion: ClassVersion, Method: method, Attribute: P(new(R)).AttributeID(),
		Modifier: q.modifier, ClassHeader: header, Data: data, MinTimeout: q.timeout, MaxAttempts: q.attempts,
	})
}

// send addresses a request to the SA and sends it, and sends it once more after
// a timeout if the subnet manager has moved.
func send(ctx context.Context, client *ibmad.Client, q *query, request *ibmad.Request) (reply ibmad.Reply, err error) {
	follow := q.from.SMLID == 0
	if follow {
		q.from, err = localPort(client)
		if err != nil {
			return reply, err
		}
	}
	request.To = ibmad.Endpoint{LID: q.from.SMLID, SL: q.from.SMSL}
	reply, err = client.Do(ctx, request)
	if follow && errors.Is(err, ibmad.ErrTimeout) {
		if now, portErr := localPort(client); portErr == nil && now.SMLID != request.To.LID {
			request.To = ibmad.Endpoint{LID: now.SMLID, SL: now.SMSL}
			reply, err = client.Do(ctx, request)
		}
	}
	switch {
	case reply.Status != 0 && reply.Status&0xff == 0:
		err = Status(reply.Status)
	case errors.Is(err, ibmad.ErrTimeout) && q.header.SMKey != 0:
		err = fmt.Errorf("%w from LID %d; is the SA key (SM_Key) right?", err, request.To.LID)
	case errors.Is(err, ibmad.ErrTimeout):
		err = fmt.Errorf("%w from LID %d; is the subnet manager running, or does it want an SA key?", err, request.To.LID)
	}
	return reply, err
}

// localPort returns the client's port, if it is fit to ask the SA.
func localPort(client *ibmad.Client) (ibmad.LocalPort, error) {
	if client == nil {
		return ibmad.LocalPort{}, errNoClient
	}
	local, err := client.LocalPort()
	if err == nil && !local.SMLID.IsUnicast() {
		err = ibmad.ErrNoLID
	}
	return local, err
}

// fullMember is localPort for a job that needs the paths of other ports.
func fullMember(client *ibmad.Client) (ibmad.LocalPort, error) {
	local, err := localPort(client)
	if err == nil && local.PKey != 0 && !local.PKey.IsFullMember() {
		err = errors.New("the SA hides most paths from a limited member of the default partition")
	}
	return local, err
}

// encodeFilter returns the filter's wire form, and adds its components to q's mask.
func encodeFilter[R any, P Record[R]](filter P, q *query) ([]byte, error) {
	var sent, zero R
	if filter == nil {
		filter = &zero
	}
	sent = *filter
	c, known := any(filter).(components[R])
	if known {
		set := c.differences(&zero)
		if set&noComponent != 0 {
			return nil, errors.New("the filter sets a field that the SA cannot select by")
		}
		q.header.Mask |= set
	}
	for _, field := range q.zeros {
		if !known || c.maskOf(field) == noComponent {
			return nil, errors.New("WithZero needs the address of a field of the filter that the SA can select by")
		}
		q.header.Mask |= c.maskOf(field)
	}
	q.header.Mask = pairSelectors(P(&sent), q.header.Mask)
	return P(&sent).AppendBinary(nil)
}
