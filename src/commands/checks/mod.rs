//! A launch of a kernel that checks itself: telling it the bounds of its memory, and failing it for what it finds.

mod message;
mod table;

use std::collections::BTreeSet;
use std::sync::{Arc, Weak};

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
use crate::objects::memory::Memory;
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

/// That of a pipe takes in its header.
fn buffer_extent(buffer: &Arc<Memory>, site: &Site) -> Result<Extent> {
    let window = buffer.whole()?;
    let start = window.contents().allocate(site.device_index)?.allocation.address() + window.layout.offset;
    Ok(Extent { size: window.span(), ..Extent::of_buffer(buffer, start) })
}

fn local_extent(size: u64) -> Extent {
    Extent { start: 0, size, is_read_only: false, kind: ExtentKind::Local }
}

impl Checked {
    /// The caller has checked the arguments, and holds no lock.
    pub fn new(kernel: &Kernel, code: &Code, site: &Site, payload: &mut Payload) -> Result<Arc<Self>> {
        let (descriptor, values) = (code.descriptor(), kernel.values.lock().clone());
        let pointer =
            |index: usize| if let Value::Pointer(address @ 1..) = values[index] { Some(address) } else { None };
        let reads = |value| reads(descriptor, value) || descriptor.enqueues();
        let needs_extents = reads(Implicit::ExtentTable) || (0..values.len()).any(|index| pointer(index).is_some());
        let mut extents = if needs_extents { site.context.shared.extents(site.device_index) } else { Vec::new() };
        if needs_extents && reads(Implicit::ProgramData) {
            let (start, size) = (code.module.data()?.address, code.module.executable.data.size);
            extents.push(Extent { start, size, is_read_only: false, kind: ExtentKind::ProgramData });
        }
        let (table, mut arguments) = (Table::new(extents.clone()), Vec::new());
        for (index, value) in values.iter().enumerate() {
            arguments.push(match value {
                Value::Buffer(buffer) => {
                    let buffer = buffer.as_ref().and_then(Weak::upgrade);
                    let extent = buffer.map(|buffer| buffer_extent(&buffer, site)).transpose()?;
                    extents.extend(extent);
                    extent
                }
                &Value::Local(size) => Some(local_extent(size)),
                _ => pointer(index).and_then(|address| table.nearest(address)),
            });
        }
        Ok(Checked { code: code.clone(), program: kernel.program.clone(), arguments, extents }.tell(payload, pointer))
    }

    /// For a block that descends from this launch. `local_sizes` are those of its last arguments.
    pub fn of_block(&self, code: &Code, local_sizes: &[u64], payload: &mut Payload) -> Arc<Self> {
        let mut arguments = vec![None; code.descriptor().arguments.len() - local_sizes.len()];
        arguments.extend(local_sizes.iter().map(|&size| Some(local_extent(size))));
        let (program, extents) = (self.program.clone(), self.extents.clone());
        Checked { code: code.clone(), program, arguments, extents }.tell(payload, |_| None)
    }

    /// Puts the bounds of the arguments into the payload. `pointer` gives those that were set as addresses.
    fn tell(self, payload: &mut Payload, pointer: impl Fn(usize) -> Option<u64>) -> Arc<Self> {
        let descriptor = self.code.descriptor();
        let extent = |index: u32| *self.arguments.get(index as usize)?;
        let is_constant = |index: u32| descriptor.arguments[index as usize].kind == ArgumentKind::Constant;
        payload.set_implicit(descriptor, |value| match value {
            Implicit::ArgumentOffset(index) => Some(pointer(index as usize)?.wrapping_sub(extent(index)?.start)),
            Implicit::ReadableBytes(index) => extent(index).map(table::readable_bytes),
            Implicit::WritableBytes(index) => extent(index).filter(|_| !is_constant(index)).map(table::writable_bytes),
            _ => None,
        });
        Arc::new(self)
    }

    pub fn record(self: &Arc<Self>, site: &Site, recorder: &mut Recorder, payload: &mut Payload) -> Result<()> {
        let mut table = Table::default();
        if reads(self.code.descriptor(), Implicit::ExtentTable) {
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
