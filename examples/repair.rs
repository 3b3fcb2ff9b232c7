//! Wraps a code of the C interface in a safe type, and repairs a stripe with it.
//!
//!     rustc --edition=2021 examples/repair.rs $(pkg-config --libs shardwell)

use std::ffi::{c_char, c_int, CStr};
use std::ptr;

#[repr(C)]
struct SwCode {
    _opaque: [u8; 0],
}

extern "C" {
    fn sw_last_error() -> *const c_char;
    fn sw_code_new(spec: *const c_char, code: *mut *mut SwCode) -> c_int;
    fn sw_code_free(code: *mut SwCode);
    fn sw_code_encode(
        code: *const SwCode,
        data: *const *const u8,
        data_count: usize,
        parity: *const *mut u8,
        parity_count: usize,
        block_bytes: usize,
    ) -> c_int;
    fn sw_code_repair(
        code: *const SwCode,
        blocks: *const *mut u8,
        block_count: usize,
        block_bytes: usize,
        lost: *const usize,
        lost_count: usize,
    ) -> c_int;
}

fn check(status: c_int) -> Result<(), String> {
    if status == 0 {
        return Ok(());
    }
    let message = unsafe { CStr::from_ptr(sw_last_error()) };
    Err(message.to_string_lossy().into_owned())
}

/// The library checks the number of blocks, and their type gives them all one length.
struct Code(*mut SwCode);

impl Code {
    fn new(spec: &CStr) -> Result<Self, String> {
        let mut handle = ptr::null_mut();
        check(unsafe { sw_code_new(spec.as_ptr(), &mut handle) })?;
        Ok(Self(handle))
    }

    fn encode<const B: usize>(
        &self,
        data: &[[u8; B]],
        parity: &mut [[u8; B]],
    ) -> Result<(), String> {
        let from: Vec<_> = data.iter().map(|block| block.as_ptr()).collect();
        let to: Vec<_> = parity.iter_mut().map(|block| block.as_mut_ptr()).collect();
        check(unsafe {
            sw_code_encode(self.0, from.as_ptr(), from.len(), to.as_ptr(), to.len(), B)
        })
    }

    fn repair<const B: usize>(&self, blocks: &mut [[u8; B]], lost: &[usize]) -> Result<(), String> {
        let all: Vec<_> = blocks.iter_mut().map(|block| block.as_mut_ptr()).collect();
        check(unsafe {
            sw_code_repair(
                self.0,
                all.as_ptr(),
                all.len(),
                B,
                lost.as_ptr(),
                lost.len(),
            )
        })
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        unsafe { sw_code_free(self.0) }
    }
}

fn main() -> Result<(), String> {
    let code = Code::new(c"rs:4+2")?;
    let mut stripe = [*b"four", *b"data", *b"bloc", *b"ks..", [0; 4], [0; 4]];
    let (data, parity) = stripe.split_at_mut(4);
    code.encode(data, parity)?;

    let before = stripe;
    stripe[0] = [0; 4];
    stripe[2] = [0; 4];
    code.repair(&mut stripe, &[0, 2])?;
    assert_eq!(stripe, before);
    println!("repaired");
    println!("{}", code.repair(&mut stripe, &[0, 1, 2]).unwrap_err());
    Ok(())
}
