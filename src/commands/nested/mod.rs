//! A launch whose kernel enqueues others.
//!
//! Kernels only write commands into memory. The host launches a round of them, waits, reads what they have enqueued and
//! what they did to events, and goes on with the commands that are then ready.

mod family;
mod memory;

use std::sync::Arc;

use bytemuck::cast_slice;
use family::{Child, Family, Member};
use memory::QueueMemory;
use parking_lot::Mutex;
use pyroclast_compiler::descriptor::{ArgumentKind, Implicit};
use pyroclast_compiler::enqueue::{Command, LOCAL_ALIGNMENT, WORD_BYTES};
use rustc_hash::FxHashMap;

use super::checks::Checked;
use super::images::ImageArguments;
use super::launch::{Launch, local_block_size};
use super::traced;
use crate::cl::*;
use crate::engine::kernels::{Code, Dispatches, NdRange, Payload, Reuse};
use crate::engine::{Completion, Times, service};
use crate::objects::device_queue::DeviceQueue;
use crate::objects::kernel::place_local;
use crate::objects::site::Site;
use crate::os::clock;
use crate::os::exit::Permit;
use crate::trace::Work;
use crate::{Error, Result, error};

const MAX_ROUND: usize = 4096;
/// Commands leave a queue only between rounds, so a round has one kernel that enqueues for each so many free bytes.
const ROOM_FOR_A_PARENT: u64 = 16 << 10;

/// The device queues that a launch and its descendants can name.
pub struct Queues {
    /// Each once, the default first.
    all: Vec<Arc<DeviceQueue>>,
    has_default: bool,
    /// The payload offset of each queue argument, and its place in `all`.
    arguments: Vec<(u32, usize)>,
    /// The launch's own, which blocks can capture.
    pub(super) images: ImageArguments,
}

impl Queues {
    pub(super) fn with_default(site: &Site) -> Self {
        let all = Vec::from_iter(site.context.default_queues.of(site.device).map(|(queue, _)| queue));
        Queues { has_default: !all.is_empty(), all, arguments: Vec::new(), images: ImageArguments::default() }
    }

    pub(super) fn add_argument(&mut self, offset: u32, queue: &Arc<DeviceQueue>) {
        let index = self.all.iter().position(|known| Arc::ptr_eq(known, queue)).unwrap_or(self.all.len());
        self.all.extend((index == self.all.len()).then(|| queue.clone()));
        self.arguments.push((offset, index));
    }
}

#[derive(Default)]
struct Timer(Mutex<Times>);

impl Completion for Timer {
    fn complete(&self, outcome: Result<Times>) {
        *self.0.lock() = outcome.unwrap_or_default();
    }
}

struct Rounds<'a> {
    root: &'a Launch,
    queues: &'a Queues,
    site: &'a Site,
    /// By their numbers.
    blocks: FxHashMap<u32, Code>,
    memory: QueueMemory,
    family: Family,
    /// The launches of this round, and the batch that ends them.
    running: Vec<(Member, Option<Arc<Timer>>)>,
    serial: u64,
}

/// Returns once the launch and all its descendants have ended. The caller must hold no lock.
pub(super) fn run(root: &Launch, site: &Site) -> Result<Times> {
    let queues = root.queues.as_deref().expect("the host runs only the launches that enqueue");
    let (code, images) = (&root.dispatches.code, root.dispatches.code.descriptor().images());
    let blocks =
        code.module.codes(|kernel| kernel.block.is_some()).filter(|block| block.descriptor().images() == images);
    let blocks = blocks.filter_map(|block| Some((block.descriptor().block?, block))).collect();
    let (memory, family) = (QueueMemory::new(site, &queues.all)?, Family::new(&queues.all));
    let mut rounds = Rounds { root, queues, site, blocks, memory, family, running: Vec::new(), serial: 0 };
    let outcome = rounds.run();
    // After a failure too, the command ends only when nothing of it is left on the device.
    site.stream().wait(rounds.serial).and(outcome)
}

fn damaged() -> Error {
    error!(CL_OUT_OF_RESOURCES, "a kernel has overwritten a device queue")
}

fn range_of(&Command { dimensions, offset, global, local, .. }: &Command) -> NdRange {
    let cut = |sizes: [u64; 3], beyond| {
        std::array::from_fn(|axis| if (axis as u32) < dimensions { sizes[axis] } else { beyond })
    };
    let local = Some(cut(local, 1)).filter(|local| !local.contains(&0));
    NdRange { dimensions, offset: cut(offset, 0), global: cut(global, 1), local }
}

impl Rounds<'_> {
    fn run(&mut self) -> Result<Times> {
        let (timer, mut payload) = (Arc::new(Timer::default()), self.root.payload.clone());
        for &(offset, index) in &self.queues.arguments {
            payload.set(offset, &self.memory.queue_address(index).to_ne_bytes());
        }
        self.memory.store(&self.family)?;
        self.launch(Family::ROOT, &self.root.dispatches, payload, self.root.checked.as_ref(), Some(timer.clone()))?;
        loop {
            self.end_round()?;
            let room = self.family.least_room() * WORD_BYTES;
            let enqueues = |block: u32| self.blocks.get(&block).is_some_and(|code| code.descriptor().enqueues());
            let round = self.family.take_ready(MAX_ROUND, (room / ROOM_FOR_A_PARENT).max(1) as usize, enqueues);
            if round.is_empty() {
                self.family.verdict(&self.root.dispatches.code.descriptor().name)?;
                let times = *timer.0.lock();
                return Ok(Times { completed: Some(clock::now().max(times.ended)), ..times });
            }
            if round.iter().any(|child| enqueues(child.command.block)) {
                self.memory.store(&self.family)?;
            }
            round.iter().try_for_each(|child| self.launch_child(child))?;
        }
    }

    fn end_round(&mut self) -> Result<()> {
        self.site.stream().wait(self.serial)?;
        Permit::renew();
        self.memory.load(&mut self.family)?;
        for (member, timer) in self.running.drain(..) {
            self.family.end(member, timer.map(|timer| *timer.0.lock()));
        }
        self.family.settle();
        for (address, times) in std::mem::take(&mut self.family.captures) {
            self.serial = service::store_pair(self.site.stream(), address, times)?;
        }
        Ok(())
    }

    fn launch_child(&mut self, child: &Child) -> Result<()> {
        let code = self.blocks.get(&child.command.block).ok_or_else(damaged)?;
        let range = range_of(&child.command);
        if range.global.contains(&0) {
            self.running.push((child.member, None));
            return Ok(());
        }
        let (kernel, mut words) = (code.descriptor(), &child.arguments[..]);
        let (mut payload, mut local_bytes) = (Payload::new(kernel), kernel.local_memory_size.into());
        let mut local_sizes = Vec::new();
        for argument in &kernel.arguments {
            let given = words.split_off(..argument.size.div_ceil(WORD_BYTES as u32) as usize).ok_or_else(damaged)?;
            match (argument.kind, given) {
                (ArgumentKind::Local { .. }, &[size]) => {
                    local_sizes.push(size);
                    let offset = place_local(&mut local_bytes, argument.kind, size);
                    payload.set(argument.offset, &(offset as u32).to_ne_bytes());
                }
                _ => payload.set(argument.offset, &cast_slice(given)[..argument.size as usize]),
            }
        }
        let shape = range.shape(kernel, self.site.device.profile())?;
        let local_bytes = local_block_size(self.site, kernel, local_bytes)?;
        let images = self.queues.images.clone().resolve(self.site, kernel, &mut payload)?;
        let dispatches = Dispatches::new(code.clone(), shape, local_bytes, images, Reuse::Once)?;
        let checked = kernel.checks.as_ref().and(self.root.checked.as_ref());
        let checked = checked.map(|root| root.of_block(code, &local_sizes, &mut payload));
        self.launch(child.member, &dispatches, payload, checked.as_ref(), child.is_timed.then(Arc::default))
    }

    fn launch(
        &mut self,
        member: Member,
        dispatches: &Dispatches,
        mut payload: Payload,
        checked: Option<&Arc<Checked>>,
        timer: Option<Arc<Timer>>,
    ) -> Result<()> {
        let kernel = dispatches.code.descriptor();
        payload.set_implicit(kernel, |value| match value {
            Implicit::DefaultQueue => self.queues.has_default.then(|| self.memory.queue_address(0)),
            Implicit::DeviceEvents => Some(self.memory.events_address()),
            Implicit::Launch => Some(member.into()),
            Implicit::BlockGroupSize(block) => Some(self.blocks.get(&block)?.max_group_size().into()),
            Implicit::BlockLocalBytes(block) => {
                let taken = self.blocks.get(&block)?.descriptor().local_memory_size.next_multiple_of(LOCAL_ALIGNMENT);
                Some(self.site.device.target.local_memory_bytes.saturating_sub(taken).into())
            }
            _ => None,
        });
        let mut recorder = self.site.stream().record()?;
        // The queue traces the first launch itself.
        let tracer = kernel.block.and_then(|_| traced::tracer(self.site, || Some(Work::Kernel(dispatches.traced()))));
        if timer.is_some() || tracer.is_some() {
            recorder.start_timer()?;
        }
        let queues = kernel.enqueues().then(|| self.memory.lend());
        self.root.record_as(dispatches, payload, checked, queues, self.site, &mut recorder)?;
        tracer.into_iter().for_each(|tracer| recorder.on_timed_completion(tracer));
        self.serial = recorder.finish(timer.clone().map(|timer| timer as Arc<dyn Completion>), false)?;
        self.site.stream().throttle();
        self.running.push((member, timer));
        Ok(())
    }
}
