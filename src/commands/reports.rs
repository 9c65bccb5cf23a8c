//! What a kernel tells the host besides its results: its `printf` output, a failed `assert`, and a loop cut short.

use std::io::Write;
use std::sync::Arc;

use pyroclast_compiler::descriptor::FailedAssertion;
use pyroclast_compiler::printf::{self, HEADER_BYTES};

use crate::cl::*;
use crate::engine::kernels::Code;
use crate::engine::{Completion, Recorder, Scratch, Times};
use crate::hal::HOW_TO_GET_WHOLE_LOOPS;
use crate::objects::faults::Faults;
use crate::os::stdout;
use crate::{Error, Result, error};

/// What a device reports. Records take 8 bytes a value, so the real buffer is larger.
pub const PRINTF_BUFFER_BYTES: u32 = 1 << 20;
const PRINTF_ROOM: u32 = 4 * PRINTF_BUFFER_BYTES;

fn first_word(scratch: &Scratch) -> u32 {
    // SAFETY: scratch memory is aligned and at least this large, and the kernel has finished.
    unsafe { scratch.host().cast::<u32>().read() }
}

struct Output {
    buffer: Scratch,
    code: Code,
    data_address: u64,
}

/// Gives the address of a launch's printf buffer, which is printed when the launch completes.
pub fn printf_buffer(recorder: &mut Recorder, code: &Code, data_address: u64) -> Result<u64> {
    let buffer = recorder.staging(HEADER_BYTES as u64 + u64::from(PRINTF_ROOM))?;
    buffer.write([0, PRINTF_ROOM].map(u32::to_ne_bytes).as_flattened());
    let address = buffer.address();
    recorder.show_to_host();
    recorder.on_completion(Arc::new(Output { buffer, code: code.clone(), data_address }));
    Ok(address)
}

impl Completion for Output {
    fn complete(&self, outcome: Result<Times>) {
        if outcome.is_err() {
            return;
        }
        let size = HEADER_BYTES + first_word(&self.buffer).min(PRINTF_ROOM) as usize;
        // SAFETY: the buffer has at least this size, and the kernel has finished.
        let records = unsafe { std::slice::from_raw_parts(self.buffer.host().as_ptr(), size) };
        let (calls, data) = (&self.code.descriptor().printf_calls, &self.code.module.executable.data);
        stdout::print(&printf::decode(records, calls, data, self.data_address));
    }
}

struct Assertions {
    record: Output,
    faults: Arc<Faults>,
}

/// Gives the address of the record that fails a launch in which an `assert` failed.
pub fn assertion_record(recorder: &mut Recorder, code: &Code, data_address: u64, faults: &Arc<Faults>) -> Result<u64> {
    let buffer = recorder.staging(size_of::<FailedAssertion>() as u64)?;
    buffer.write(&[0; size_of::<FailedAssertion>()]);
    let (address, record) = (buffer.address(), Output { buffer, code: code.clone(), data_address });
    recorder.show_to_host();
    recorder.on_completion(Arc::new(Assertions { record, faults: faults.clone() }));
    Ok(address)
}

impl Completion for Assertions {
    fn complete(&self, outcome: Result<Times>) {
        let Output { buffer, code, data_address } = &self.record;
        if outcome.is_err() || first_word(buffer) == 0 {
            return;
        }
        // SAFETY: the buffer is aligned and of this size, any bytes make a record, and the kernel has finished.
        let failure = unsafe { buffer.host().cast::<FailedAssertion>().read() };
        let [condition, file, function] = [failure.condition, failure.file, failure.function].map(|address| {
            let text = code.module.executable.data.string_at(address.wrapping_sub(*data_address), usize::MAX);
            String::from_utf8_lossy(text.unwrap_or(b"?"))
        });
        let FailedAssertion { line, global_id, local_id, .. } = failure;
        let message = format!(
            "{file}:{line}: {function}: global id: {global_id:?}, local id: {local_id:?} Assertion `{condition}` failed."
        );
        // As for the C library's `assert`, there is nobody to tell if standard error is closed.
        let _ = writeln!(std::io::stderr(), "{message}");
        self.faults.add(Error::new(CL_OUT_OF_RESOURCES, message));
    }
}

struct LoopBudget {
    flag: Scratch,
    code: Code,
    faults: Arc<Faults>,
}

/// Gives the address of the flag that fails a launch whose loops were cut short.
pub fn loop_budget_flag(recorder: &mut Recorder, code: &Code, faults: &Arc<Faults>) -> Result<u64> {
    let flag = recorder.staging(4)?;
    flag.write(&[0; 4]);
    let address = flag.address();
    recorder.show_to_host();
    recorder.on_completion(Arc::new(LoopBudget { flag, code: code.clone(), faults: faults.clone() }));
    Ok(address)
}

impl Completion for LoopBudget {
    fn complete(&self, outcome: Result<Times>) {
        if outcome.is_ok() && first_word(&self.flag) != 0 {
            self.faults.add(error!(
                CL_OUT_OF_RESOURCES,
                "the results of the kernel {} are wrong: {} cuts loops short after 65,535 iterations in all. \
                 {HOW_TO_GET_WHOLE_LOOPS}",
                self.code.descriptor().name,
                self.code.module.engine.profile.driver
            ));
        }
    }
}
