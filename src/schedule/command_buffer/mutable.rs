//! Launches in a command buffer, and changing them once it is finalized.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry::{Occupied, Vacant};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::{CommandBuffer, Entry, SyncPoint};
use crate::cl::*;
use crate::engine::kernels::{NdRange, Reuse};
use crate::objects::header::{Header, ObjectKind};
use crate::objects::kernel::Kernel;
use crate::schedule::queue::Queue;
use crate::{Result, ensure};

/// A launch that the application has a handle to. It lives as long as its buffer.
#[repr(C)]
pub struct MutableCommand {
    pub header: Header,
    pub buffer: Weak<CommandBuffer>,
    pub queue: Arc<Queue>,
    /// The application's kernel, which updates leave alone.
    pub kernel: Arc<Kernel>,
    /// As the application gave them.
    pub properties: Vec<cl_ulong>,
    point: SyncPoint,
    settings: Mutex<Settings>,
}

/// What an update can change.
pub struct Settings {
    /// A private copy, for its arguments.
    pub kernel: Arc<Kernel>,
    pub range: NdRange,
}

impl MutableCommand {
    pub const ALL_FIELDS: cl_bitfield = CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR
        | CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR
        | CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR
        | CL_MUTABLE_DISPATCH_ARGUMENTS_KHR
        | CL_MUTABLE_DISPATCH_EXEC_INFO_KHR;

    pub fn updatable_fields(&self) -> cl_bitfield {
        updatable_fields(&self.properties)
    }

    pub fn range(&self) -> NdRange {
        self.settings.lock().range
    }
}

fn updatable_fields(properties: &[cl_ulong]) -> cl_bitfield {
    property(properties, CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR).unwrap_or(MutableCommand::ALL_FIELDS)
}

fn is_uniform(range: &NdRange) -> bool {
    range.local.is_none_or(|local| (0..3).all(|axis| range.global[axis].is_multiple_of(local[axis])))
}

impl CommandBuffer {
    /// `properties` are the launch's own.
    fn launch(&self, kernel: &Kernel, range: &NdRange, properties: &[cl_ulong]) -> Result<Entry> {
        let may_defer = self.is_mutable() && updatable_fields(properties) & CL_MUTABLE_DISPATCH_ARGUMENTS_KHR != 0;
        if may_defer && kernel.check_arguments().is_err() {
            let device = self.queue.site.device;
            range.shape(kernel.code_for(device)?.descriptor(), device.profile())?;
            return Ok(Entry::Incomplete);
        }
        Entry::ready(&self.queue.site, kernel.launch(&self.queue.site, range, Reuse::Often)?)
    }

    pub fn add_launch(&self, kernel: &Kernel, range: &NdRange, properties: &[cl_ulong]) -> Result<SyncPoint> {
        let entry = self.launch(kernel, range, properties)?;
        self.state.lock().push(entry)
    }

    /// Makes the handle of the launch that was added with these arguments.
    pub fn expose(
        self: &Arc<Self>,
        point: SyncPoint,
        kernel: &Arc<Kernel>,
        range: NdRange,
        properties: Vec<cl_ulong>,
    ) -> Arc<MutableCommand> {
        let command = Arc::new(MutableCommand {
            header: Header::new(ObjectKind::MutableCommand),
            buffer: Arc::downgrade(self),
            queue: self.queue.clone(),
            kernel: kernel.clone(),
            properties,
            point,
            settings: Mutex::new(Settings { kernel: kernel.duplicate(), range }),
        });
        self.state.lock().exposed.push(command.clone());
        command
    }

    pub fn update(&self) -> Result<Update<'_>> {
        ensure!(self.state.lock().is_finalized, CL_INVALID_OPERATION, "the command buffer is not finalized");
        ensure!(self.is_mutable(), CL_INVALID_OPERATION, "the command buffer lacks CL_COMMAND_BUFFER_MUTABLE_KHR");
        Ok(Update { buffer: self, drafts: BTreeMap::new() })
    }
}

/// Changes that take effect all together, or not at all.
pub struct Update<'a> {
    buffer: &'a CommandBuffer,
    drafts: BTreeMap<SyncPoint, (Arc<MutableCommand>, Settings)>,
}

impl Update<'_> {
    /// The settings that `command` is to have.
    pub fn draft(&mut self, command: &Arc<MutableCommand>) -> Result<&mut Settings> {
        let is_ours = std::ptr::eq(command.buffer.as_ptr(), self.buffer);
        ensure!(is_ours, CL_INVALID_MUTABLE_COMMAND_KHR, "the command is of another command buffer");
        let (_, settings) = match self.drafts.entry(command.point) {
            Occupied(draft) => draft.into_mut(),
            Vacant(place) => {
                let now = command.settings.lock();
                place.insert((command.clone(), Settings { kernel: now.kernel.duplicate(), range: now.range }))
            }
        };
        Ok(settings)
    }

    pub fn commit(self) -> Result<()> {
        let launch = |(command, Settings { kernel, range }): &(Arc<MutableCommand>, Settings)| {
            let entry = self.buffer.launch(kernel, range, &command.properties)?;
            let is_alike = is_uniform(range) == is_uniform(&command.range());
            ensure!(is_alike, CL_INVALID_OPERATION, "an update cannot change whether the work-groups are uniform");
            Ok(entry)
        };
        let entries: Vec<_> = self.drafts.values().map(launch).collect::<Result<_>>()?;
        // Dropping a launch can call the application, so it comes after the lock's release.
        let mut replaced = Vec::new();
        let mut state = self.buffer.state.lock();
        for ((command, settings), entry) in self.drafts.into_values().zip(entries) {
            replaced.push(state.replace(command.point, entry));
            *command.settings.lock() = settings;
        }
        Ok(())
    }
}
