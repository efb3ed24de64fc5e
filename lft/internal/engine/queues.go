package engine

// queues keeps links in the order of their last use. A link is in one queue at most.
// Where all spines share their cores, to search a leaf's uplinks for each destination
// would take most of the time.
type queues struct {
	front  []int32      // by queue: the link that was used longest ago
	places []queuePlace // by link
}

// queuePlace is a link's place in a ring.
type queuePlace struct {
	queue, next, previous int32
	queued                bool
}

func newQueues(links int) *queues { return &queues{places: make([]queuePlace, links)} }

// start returns a new queue that has one link.
func (q *queues) start(l int32) (queue int32) {
	queue, q.front = int32(len(q.front)), append(q.front, l)
	q.places[l] = queuePlace{queue, l, l, true}
	return queue
}

// add puts a link at the back of a queue.
func (q *queues) add(queue, l int32) {
	front := q.front[queue]
	back := q.places[front].previous
	q.places[l] = queuePlace{queue, front, back, true}
	q.places[back].next, q.places[front].previous = l, l
}

// toBack moves a link to the back of its queue, if it has one.
func (q *queues) toBack(l int32) {
	switch p := q.places[l]; {
	case !p.queued:
	case q.front[p.queue] == l:
		q.front[p.queue] = p.next
	default:
		q.places[p.previous].next, q.places[p.next].previous = p.next, p.previous
		q.add(p.queue, l)
	}
}
