// Package memo remembers the answers of functions that are slow, and are asked the same again and again.
package memo

import lru "github.com/hashicorp/golang-lru/v2"

// Func is f with its latest answers remembered, up to size of them. It is safe for concurrent use. F must always give
// the same answer for one key, and callers must not change an answer.
func Func[K comparable, V any](size int, f func(K) V) func(K) V {
	answers, err := lru.New[K, V](size)
	if err != nil {
		panic(err)
	}
	return func(key K) V {
		answer, known := answers.Get(key)
		if !known {
			answer = f(key)
			answers.Add(key, answer)
		}
		return answer
	}
}
