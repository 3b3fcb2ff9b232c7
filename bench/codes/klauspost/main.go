// Measures klauspost/reedsolomon on the cases of bench/codes/codec.cpp, with the same layout of
// blocks, and prints the results as Google Benchmark does.
package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"math/rand"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/klauspost/reedsolomon"
	"golang.org/x/sys/unix"
)

type result struct {
	Name           string  `json:"name"`
	CPUTime        float64 `json:"cpu_time"`
	TimeUnit       string  `json:"time_unit"`
	BytesPerSecond float64 `json:"bytes_per_second"`
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// The time of the whole process, because goroutines move between threads.
func cpuSeconds() float64 {
	var now unix.Timespec
	check(unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &now))
	return float64(now.Nano()) / 1e9
}

// Seconds for one call, from the first batch of calls that lasts long enough.
func measure(minSeconds float64, call func()) float64 {
	call()
	for calls := 1; ; calls *= 2 {
		start := cpuSeconds()
		for i := 0; i < calls; i++ {
			call()
		}
		if elapsed := cpuSeconds() - start; elapsed >= minSeconds {
			return elapsed / float64(calls)
		}
	}
}

// One case, such as "repair rs:10+4 64 KiB". A repair rebuilds the first m data blocks.
func run(name, contender string, arena []byte, minSeconds float64, options []reedsolomon.Option) result {
	var operation, unit string
	var k, m, size int
	_, err := fmt.Sscanf(name, "%s rs:%d+%d %d %s", &operation, &k, &m, &size, &unit)
	check(err)
	code, err := reedsolomon.New(k, m, options...)
	check(err)
	size <<= map[string]int{"KiB": 10, "MiB": 20}[unit]
	blocks := make([][]byte, k+m)
	for i := range blocks {
		blocks[i] = arena[i*size : (i+1)*size : (i+1)*size]
	}
	call := func() { check(code.Encode(blocks)) }
	if operation == "repair" {
		call()
		call = func() {
			for i := range blocks[:m] {
				blocks[i] = blocks[i][:0]
			}
			check(code.ReconstructData(blocks))
		}
		first := bytes.Clone(blocks[0])
		clear(blocks[0])
		if call(); !bytes.Equal(first, arena[:size]) {
			log.Fatal(name, ": the block was not rebuilt in place")
		}
	}
	seconds := measure(minSeconds, call)
	return result{name + "/" + contender, seconds, "s", float64(k*size) / seconds}
}

func version() string {
	build, _ := debug.ReadBuildInfo()
	for _, module := range build.Deps {
		if module.Path == "github.com/klauspost/reedsolomon" {
			return strings.TrimPrefix(module.Version, "v")
		}
	}
	return ""
}

func main() {
	minSeconds := flag.Float64("min-seconds", 0.02, "the least time for which to run each case")
	avx2 := flag.Bool("avx2", false, "use neither GFNI nor AVX-512")
	flag.Parse()
	runtime.GOMAXPROCS(1)
	var options []reedsolomon.Option
	if *avx2 {
		options = append(options, reedsolomon.WithGFNI(false), reedsolomon.WithAVXGFNI(false),
			reedsolomon.WithAVX512(false))
	}
	arena, err := syscall.Mmap(-1, 0, 30<<24, syscall.PROT_READ|syscall.PROT_WRITE,
		syscall.MAP_ANON|syscall.MAP_PRIVATE)
	check(err)
	rand.New(rand.NewSource(1)).Read(arena[:1<<20])
	for filled := 1 << 20; filled < len(arena); filled *= 2 {
		copy(arena[filled:], arena[:filled])
	}
	var results []result
	for _, name := range flag.Args() {
		// Whole blocks have the least overhead, but only goroutines use GFNI above ten inputs.
		whole := append(slices.Clone(options), reedsolomon.WithMaxGoroutines(1))
		results = append(results, run(name, "klauspost", arena, *minSeconds, options),
			run(name, "klauspost, serial", arena, *minSeconds, whole))
	}
	context := map[string]string{"klauspost": version()}
	check(json.NewEncoder(os.Stdout).Encode(map[string]any{"context": context, "benchmarks": results}))
}
