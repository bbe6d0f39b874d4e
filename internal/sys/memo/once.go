package memo

import "sync"

// Once has the answer to each question that has been asked. It is safe for concurrent use, and the zero value is empty.
type Once[K comparable, V any] struct{ answers sync.Map }

// Do calls answer only for the first caller with a key. The others wait for it, and get the same, even if that is an error.
func (o *Once[K, V]) Do(key K, answer func() (V, error)) (V, error) {
	first, _ := o.answers.LoadOrStore(key, sync.OnceValues(answer))
	return first.(func() (V, error))()
}

// Forget has the next caller with a key ask again.
func (o *Once[K, V]) Forget(key K) { o.answers.Delete(key) }
