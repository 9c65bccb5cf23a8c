//! A stream: a Vulkan queue, and a timeline semaphore that counts its finished submissions.

use std::any::Any;
use std::collections::VecDeque;
use std::os::fd::OwnedFd;
use std::time::Duration;

use ash::vk;
use parking_lot::Mutex;
use smallvec::{SmallVec, smallvec};

use super::encoder::VulkanEncoder;
use super::external::BinarySemaphore;
use super::gpu::VulkanGpu;
use super::queues::QueueId;
use crate::Result;
use crate::hal::native::MIXED_UP;
use crate::hal::{DeviceStream, Encoder, Passage, device_lost};
use crate::settings::{Forced, settings};

pub struct VulkanStream {
    gpu: &'static VulkanGpu,
    queue: QueueId,
    only_copies: bool,
    semaphore: vk::Semaphore,
    /// With [`Forced::LateStreams`], the submissions that nothing has needed yet.
    held_back: Option<Mutex<VecDeque<Submission>>>,
    /// The source of sync files, made on first use.
    exported: Mutex<Option<BinarySemaphore>>,
}

struct Submission {
    buffers: SmallVec<[vk::CommandBuffer; 2]>,
    /// How many of those come before each cut.
    cuts: Vec<usize>,
    /// `None` for one that only passes a signal on.
    serial: Option<u64>,
    after: SmallVec<[(&'static VulkanStream, u64); 2]>,
    binary: Vec<(vk::Semaphore, Passage)>,
}

impl VulkanStream {
    pub fn new(gpu: &'static VulkanGpu, number: usize) -> Result<Self> {
        let queue = gpu.details.queues.all().nth(number).expect("the profile counts the streams");
        // Not wgpu-hal's fence, which is no semaphore on Arm's own driver.
        let mut timeline = vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut timeline);
        // SAFETY: the device was opened with timeline semaphores.
        let semaphore = unsafe { gpu.raw().create_semaphore(&info, None) }?;
        let held_back = settings().forces(Forced::LateStreams).then(Mutex::default);
        Ok(VulkanStream {
            gpu,
            queue,
            only_copies: number >= gpu.profile.compute_streams,
            semaphore,
            held_back,
            exported: Mutex::default(),
        })
    }

    fn send(&self, Submission { buffers, cuts, serial, after, binary }: Submission) -> Result<()> {
        type Semaphores = (SmallVec<[vk::Semaphore; 2]>, SmallVec<[u64; 2]>);
        let binary = |wanted| binary.iter().filter(move |(_, passage)| *passage == wanted).map(|&(raw, _)| (raw, 0));
        let (waits, wait_values): Semaphores =
            after.iter().map(|(other, serial)| (other.semaphore, *serial)).chain(binary(Passage::In)).unzip();
        let stages = SmallVec::<[_; 2]>::from_elem(vk::PipelineStageFlags::ALL_COMMANDS, waits.len());
        let (signals, signal_values): Semaphores =
            serial.map(|serial| (self.semaphore, serial)).into_iter().chain(binary(Passage::Out)).unzip();
        if !cuts.is_empty() {
            log::debug!("a batch goes to the device in {} submissions", cuts.len() + 1);
        }
        let (queue, mut start) = (self.gpu.lock_queue(self.queue), 0);
        // A wait holds up all later submissions of its queue, and a signal covers all earlier ones.
        for end in cuts.into_iter().chain([buffers.len()]) {
            let awaited = ..if start == 0 { waits.len() } else { 0 };
            let signalled = ..if end == buffers.len() { signals.len() } else { 0 };
            let values = vk::TimelineSemaphoreSubmitInfo::default().wait_semaphore_values(&wait_values[awaited]);
            let mut values = values.signal_semaphore_values(&signal_values[signalled]);
            let info = vk::SubmitInfo::default().wait_semaphores(&waits[awaited]).wait_dst_stage_mask(&stages[awaited]);
            let info = info.command_buffers(&buffers[std::mem::replace(&mut start, end)..end]);
            let info = info.signal_semaphores(&signals[signalled]).push_next(&mut values);
            // SAFETY: the queue is locked, and the caller of `submit` keeps the commands' resources alive.
            unsafe { self.gpu.raw().queue_submit(*queue, &[info], vk::Fence::null()) }?;
        }
        Ok(())
    }

    /// Sends what was held back up to `serial`, each after what it waits for.
    fn catch_up(&self, serial: u64) -> Result<()> {
        /// Keeps the submissions of two threads in order.
        static CATCHING_UP: parking_lot::ReentrantMutex<()> = parking_lot::ReentrantMutex::new(());
        let Some(held_back) = &self.held_back else { return Ok(()) };
        let _turn = CATCHING_UP.lock();
        let next = || {
            let mut held_back = held_back.lock();
            held_back.front().is_some_and(|first| first.serial <= Some(serial)).then(|| held_back.pop_front())?
        };
        std::iter::from_fn(next).try_for_each(|submission| {
            submission.after.iter().try_for_each(|(other, serial)| other.catch_up(*serial))?;
            self.send(submission)
        })
    }
}

impl DeviceStream for VulkanStream {
    fn encoder(&self) -> Result<Box<dyn Encoder>> {
        Ok(Box::new(VulkanEncoder::new(self.gpu, self.queue.family, self.only_copies)?))
    }

    unsafe fn submit(
        &self,
        encoder: &mut dyn Encoder,
        serial: u64,
        after: &[(&'static dyn DeviceStream, u64)],
    ) -> Result<()> {
        let encoder: &mut VulkanEncoder = (encoder as &mut dyn Any).downcast_mut().expect(MIXED_UP);
        let own = |&(other, serial): &(&'static dyn DeviceStream, u64)| {
            ((other as &dyn Any).downcast_ref().expect(MIXED_UP), serial)
        };
        let binary = std::mem::take(&mut encoder.semaphores);
        let is_awaited = !binary.is_empty();
        let (buffers, cuts) = encoder.end()?;
        let submission = Submission {
            buffers: buffers.into(),
            cuts: cuts.into(),
            serial: Some(serial),
            after: after.iter().map(own).collect(),
            binary,
        };
        match &self.held_back {
            Some(held_back) => held_back.lock().push_back(submission),
            None => self.send(submission)?,
        }
        if is_awaited { self.catch_up(serial) } else { Ok(()) }
    }

    fn sync_file(&'static self, serial: u64) -> Result<Option<OwnedFd>> {
        if !self.gpu.details.makes_sync_files {
            return Ok(None);
        }
        self.catch_up(serial)?;
        let mut exported = self.exported.lock();
        let new = || BinarySemaphore::new(self.gpu, vk::ExternalSemaphoreHandleTypeFlags::SYNC_FD);
        let semaphore = exported.take().map_or_else(new, Ok)?;
        let semaphore = exported.insert(semaphore);
        let (after, binary) = (smallvec![(self, serial)], vec![(semaphore.raw, Passage::Out)]);
        self.send(Submission { buffers: SmallVec::new(), cuts: Vec::new(), serial: None, after, binary })?;
        // SAFETY: a signal has just been submitted.
        unsafe { semaphore.export() }
    }

    fn completed(&self) -> Result<u64> {
        self.catch_up(u64::MAX)?;
        // SAFETY: the semaphore belongs to this device.
        match unsafe { self.gpu.raw().get_semaphore_counter_value(self.semaphore) }? {
            // Some drivers release the waiters of a lost device this way.
            u64::MAX => Err(device_lost()),
            serial => Ok(serial),
        }
    }

    fn wait(&self, serial: u64, limit: Duration) -> Result<()> {
        self.catch_up(serial)?;
        let (semaphores, serials) = ([self.semaphore], [serial]);
        let info = vk::SemaphoreWaitInfo::default().semaphores(&semaphores).values(&serials);
        // SAFETY: the semaphore belongs to this device.
        match unsafe { self.gpu.raw().wait_semaphores(&info, limit.as_nanos().try_into().unwrap_or(u64::MAX)) } {
            Ok(()) | Err(vk::Result::TIMEOUT) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }
}
