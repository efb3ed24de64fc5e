package engine

// queues keeps links in the order of their last use. A link is in one queue at most.
// Where all spines share their cores, searching a leaf's uplinks for each destination
// would take most of the time.
type queues struct {
	front    []int32      // by queue: the link that was used longest ago
	places   []queuePlace // by link
	hasRival []bool       // by link: its queue has others
}

// queuePlace is a link's place in a ring.
type queuePlace struct{ queue, next, previous int32 }

func newQueues(links int) *queues {
	return &queues{places: make([]queuePlace, links), hasRival: make([]bool, links)}
}

// start returns a new queue that has one link.
func (q *queues) start(l int32) (queue int32) {
	queue, q.front = int32(len(q.front)), append(q.front, l)
	q.places[l] = queuePlace{queue, l, l}
	return queue
}

// add puts a link at the back of a queue.
func (q *queues) add(queue, l int32) {
	front := q.front[queue]
	back := q.places[front].previous
	q.places[l] = queuePlace{queue, front, back}
	q.hasRival[l], q.hasRival[front] = true, true
	q.places[back].next, q.places[front].previous = l, l
}

// toBack moves a link to the back of its queue, if it has one.
func (q *queues) toBack(l int32) {
	if !q.hasRival[l] {
		return
	}
	if p := q.places[l]; q.front[p.queue] == l {
		q.front[p.queue] = p.next
	} else {
		q.places[p.previous].next, q.places[p.next].previous = p.next, p.previous
		q.add(p.queue, l)
	}
}
