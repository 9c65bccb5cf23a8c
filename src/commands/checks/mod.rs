//! A launch of a kernel that checks itself: telling it the bounds of its memory, and failing it for what it finds.

mod message;
mod table;

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;
use pyroclast_compiler::checks::Fault;
use pyroclast_compiler::descriptor::{ArgumentKind, Implicit};
use table::Table;

use super::launch::reads;
use crate::cl::*;
use crate::engine::kernels::{Code, Payload};
use crate::engine::{Completion, Recorder, Scratch, Times};
use crate::objects::faults::Faults;
use crate::objects::kernel::{Kernel, Value};
use crate::objects::program::Program;
use crate::objects::shared::{Extent, ExtentKind};
use crate::objects::site::Site;
use crate::{Error, Result, logger};

pub struct Checked {
    code: Code,
    program: Arc<Program>,
    /// What each argument points into, if anything.
    arguments: Vec<Option<Extent>>,
    /// As they were when it was enqueued; empty unless it needs them.
    extents: Vec<Extent>,
}

impl Checked {
    /// The caller has checked the arguments, and holds no lock.
    pub fn new(kernel: &Kernel, code: &Code, site: &Site, payload: &mut Payload) -> Result<Arc<Self>> {
        let (descriptor, values) = (code.descriptor(), kernel.values.lock().clone());
        let pointer =
            |index: usize| if let Value::Pointer(address @ 1..) = values[index] { Some(address) } else { None };
        let needs_extents =
            reads(code, Implicit::ExtentTable) || (0..values.len()).any(|index| pointer(index).is_some());
        let mut extents = if needs_extents { site.context.shared.extents(site.device_index) } else { Vec::new() };
        if needs_extents && reads(code, Implicit::ProgramData) {
            let (start, size) = (code.module.data()?.address, code.module.executable.data.size);
            extents.push(Extent { start, size, is_read_only: false, kind: ExtentKind::ProgramData });
        }
        let (table, mut arguments) = (Table::new(extents.clone()), Vec::new());
        for (index, value) in values.iter().enumerate() {
            arguments.push(match value {
                Value::Buffer(buffer) => {
                    buffer.as_ref().and_then(|buffer| buffer.upgrade()).map_or(Ok(None), |buffer| {
                        let window = buffer.whole()?;
                        let start =
                            window.contents().allocate(site.device_index)?.allocation.address() + window.layout.offset;
                        extents.push(Extent::of_buffer(&buffer, start));
                        Ok::<_, Error>(extents.last().copied())
                    })?
                }
                &Value::Local(size) => Some(Extent { start: 0, size, is_read_only: false, kind: ExtentKind::Local }),
                _ => pointer(index).and_then(|address| table.nearest(address)),
            });
        }
        payload.set_implicit(descriptor, |value| {
            let extent = |index: u32| *arguments.get(index as usize)?;
            let is_constant = |index: u32| descriptor.arguments[index as usize].kind == ArgumentKind::Constant;
            match value {
                Implicit::ArgumentOffset(index) => {
                    let start = extent(index)?.start;
                    Some(pointer(index as usize)?.wrapping_sub(start))
                }
                Implicit::ReadableBytes(index) => extent(index).map(table::readable_bytes),
                Implicit::WritableBytes(index) => {
                    extent(index).filter(|_| !is_constant(index)).map(table::writable_bytes)
                }
                _ => None,
            }
        });
        Ok(Arc::new(Checked { code: code.clone(), program: kernel.program.clone(), arguments, extents }))
    }

    pub fn record(self: &Arc<Self>, site: &Site, recorder: &mut Recorder, payload: &mut Payload) -> Result<()> {
        let mut table = Table::default();
        if reads(&self.code, Implicit::ExtentTable) {
            // A command that was held may reach what has been allocated meanwhile.
            table = Table::new([&self.extents[..], &site.context.shared.live_extents()].concat());
            let address = recorder.payload(&table.bytes())?.address();
            payload.set_implicit(self.code.descriptor(), |value| (value == Implicit::ExtentTable).then_some(address));
        }
        let records = recorder.staging(size_of::<[Fault; 2]>() as u64)?;
        records.write(&[0; size_of::<[Fault; 2]>()]);
        payload
            .set_implicit(self.code.descriptor(), |value| (value == Implicit::FaultRecords).then(|| records.address()));
        recorder.show_to_host();
        recorder.on_completion(Arc::new(Run { checked: self.clone(), table, records, faults: site.faults.clone() }));
        Ok(())
    }
}

/// One execution of the launch.
struct Run {
    checked: Arc<Checked>,
    table: Table,
    records: Scratch,
    faults: Arc<Faults>,
}

impl Completion for Run {
    fn complete(&self, outcome: Result<Times>) {
        /// The kernels and places that have been printed. A program may launch one thousands of times.
        static PRINTED: Mutex<BTreeSet<(String, String)>> = Mutex::new(BTreeSet::new());
        if outcome.is_err() {
            return;
        }
        // SAFETY: the memory is aligned and of this size, any bytes make a record, and the kernel has finished.
        let [access, barrier] = unsafe { self.records.host().cast::<[Fault; 2]>().read() };
        // A faulty access can lead work-items apart, and not the other way round.
        let (place, message) = match (access.happened, barrier.happened) {
            (0, 0) => return,
            (0, _) => self.describe_barrier(&barrier),
            _ => self.describe_access(&access),
        };
        if PRINTED.lock().insert((self.checked.code.descriptor().name.clone(), place)) {
            logger::tell(format_args!("{message}"));
        }
        self.faults.add(Error::new(CL_OUT_OF_RESOURCES, message));
    }
}
