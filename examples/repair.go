// Encodes and repairs a stripe through cgo.
//
//	go run examples/repair.go
package main

// #cgo pkg-config: shardwell
// #include <shardwell.h>
// #include <stdlib.h>
import "C"

import (
	"bytes"
	"errors"
	"fmt"
	"log"
	"runtime"
	"unsafe"
)

const k, m, blockBytes = 4, 2, 4

type stripe [k + m][blockBytes]byte

// call runs a function of the library. Its message belongs to the thread, so the goroutine must stay
// on that thread until it has the message.
func call(function func() C.sw_status) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if function() != C.SW_OK {
		return errors.New(C.GoString(C.sw_last_error()))
	}
	return nil
}

// withBlocks gives a function the addresses of the blocks. cgo passes an array of Go pointers only
// if they are pinned.
func withBlocks(blocks *stripe, function func(at []unsafe.Pointer) C.sw_status) error {
	var pinner runtime.Pinner
	defer pinner.Unpin()
	pinner.Pin(blocks)
	at := make([]unsafe.Pointer, len(blocks))
	for i := range blocks {
		at[i] = unsafe.Pointer(&blocks[i])
	}
	return call(func() C.sw_status { return function(at) })
}

func encode(code *C.sw_code, blocks *stripe) error {
	return withBlocks(blocks, func(at []unsafe.Pointer) C.sw_status {
		return C.sw_code_encode(code, &at[0], k, &at[k], m, blockBytes)
	})
}

func repair(code *C.sw_code, blocks *stripe, lost ...C.size_t) error {
	return withBlocks(blocks, func(at []unsafe.Pointer) C.sw_status {
		return C.sw_code_repair(code, &at[0], k+m, blockBytes, unsafe.SliceData(lost), C.size_t(len(lost)))
	})
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	spec := C.CString("rs:4+2")
	defer C.free(unsafe.Pointer(spec))
	var code *C.sw_code
	must(call(func() C.sw_status { return C.sw_code_new(spec, &code) }))
	defer C.sw_code_free(code)

	var blocks stripe
	for i, text := range bytes.Fields([]byte("four data bloc ks..")) {
		copy(blocks[i][:], text)
	}
	must(encode(code, &blocks))

	before := blocks
	clear(blocks[0][:])
	clear(blocks[2][:])
	must(repair(code, &blocks, 0, 2))
	if blocks != before {
		log.Fatal("the stripe differs")
	}
	fmt.Println("repaired")
	fmt.Println(repair(code, &blocks, 0, 1, 2))
}
