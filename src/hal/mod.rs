//! The seam between the engine and the interfaces that drive devices.
//!
//! A back end is a folder that implements these four traits, and a line in `back_ends`. What it makes for the engine
//! comes back to it in a `Native`.

mod back_ends;
mod collisions;
mod cuda;
mod external;
mod free_list;
mod image;
mod memory;
mod native;
mod pipeline;
mod pool;
mod profile;
mod vulkan;

use std::any::Any;
use std::os::fd::OwnedFd;
use std::time::Duration;

pub use back_ends::{HOW_TO_GET_A_DEVICE, HOW_TO_GET_WHOLE_LOOPS, SHARED_LIBRARIES, adapters, twin};
pub use external::{Exchange, ExternalSupport, MemoryHandle, Passage, Semaphore};
pub use image::{
    Abilities, Descriptor, ImageSupport, Texel, TexelBuffer, Texture, TextureRegion, TextureSpec, View, ViewKind,
};
pub use memory::{ALIGNMENT, Allocation, BASE_ALIGNMENT, CopyRegion, Movable, Placement, Sharing};
use native::Native;
pub use pipeline::{Form, Grid, Pipeline, PipelineSource, Report};
pub use profile::{
    AMD_PCI_ID, AmdFacts, DeviceKind, Facts, INTEL_PCI_ID, MAX_STREAMS, NvidiaFacts, PciAddress, Profile, Watchdog,
};
use pyroclast_compiler::image::{Handle, Wrap};

use crate::cl::CL_OUT_OF_RESOURCES;
use crate::{Error, Result};

/// How many timestamps one batch of an encoder can hold.
pub const MAX_TIMESTAMPS: u32 = 512;

pub fn device_lost() -> Error {
    let reason = "the device was lost; a kernel may have accessed memory out of bounds or run for too long";
    Error::new(CL_OUT_OF_RESOURCES, reason)
}

/// A device that is not yet opened.
pub trait Adapter: Send + Sync {
    fn profile(&self) -> &Profile;

    /// Finds what of the profile takes time, once the device is chosen. Drivers need a large stack for this.
    fn complete_profile(&'static self) {}

    /// Of the device's memory, where the back end can tell.
    fn free_bytes(&self) -> Option<u64> {
        None
    }

    /// Drivers need a large stack for this.
    fn open(&'static self) -> Result<&'static dyn Gpu>;

    /// As many parts of exactly this many compute units as the hardware allows, which may be none. They have the same
    /// addresses as the whole. Only for a device whose profile has `can_be_partitioned`.
    fn partition(&self, _compute_units: u32) -> Result<Vec<Box<dyn Adapter>>> {
        Ok(Vec::new())
    }
}

/// It stays open until the process ends, so that no order of releases and exit handlers can leave it half destroyed.
/// All that it makes must outlive the commands that use it.
pub trait Gpu: Exchange + Sync {
    /// The profile's compute streams come first, then its copy streams. Each is opened once.
    fn open_stream(&'static self, number: usize) -> Result<&'static dyn DeviceStream>;

    /// Returns once the device touches no memory any more, be it idle or lost.
    fn quiesce(&self);

    /// The device's timestamp and the host's monotonic clock at one instant, where the driver can tell.
    fn calibrate(&self) -> Option<(u64, u64)>;

    fn sharing(&'static self) -> Sharing;

    fn allocate(&'static self, placement: Placement, size: u64) -> Result<Allocation>;

    /// [`Movable`] memory, with the host for now, if the device has such and it pays at this size.
    fn allocate_movable(&'static self, _size: u64) -> Option<Allocation> {
        None
    }

    /// Recalls all [`Movable`] memory for good, before a kernel that may wait for the host. A touch would wait for that.
    fn stop_moves(&self) {}

    /// Memory of the host, at whatever address the device gives it.
    ///
    /// # Safety
    /// The memory must stay mapped for as long as commands use the allocation.
    unsafe fn borrow_pages(&'static self, start: u64, size: u64) -> Result<Allocation>;

    /// Gives borrowed pages back before their allocation goes.
    ///
    /// # Safety
    /// No command may use the allocation any more.
    unsafe fn return_pages(&self, borrowed: &Allocation);

    /// Memory that holds a texture, and is reached only through that.
    fn allocate_texture(&'static self, spec: TextureSpec) -> Result<Allocation>;

    /// A 2D texture whose rows are those that start at `offset`, if the device would lay them out just so.
    fn texture_over(&'static self, spec: TextureSpec, rows: &Allocation, offset: u64, pitch: u64) -> Option<Texture>;

    /// The device must support this texel in buffers, and as many as `bytes` holds.
    fn texel_buffer(&'static self, texel: Texel, within: &Allocation, offset: u64, bytes: u64) -> Result<TexelBuffer>;

    /// A linear filter, for a kernel that has bindings.
    fn sampler(&self, wrap: Wrap) -> Result<View>;

    /// For a kernel that has handles in its payload instead. It is valid as long as the texture.
    fn texture_handle(&self, texture: &Texture, handle: Handle, from_srgb: bool) -> Result<u64>;

    /// Drivers need a large stack for this.
    fn create_pipeline(&'static self, source: &PipelineSource) -> Result<Pipeline>;
}

/// Runs batches of commands, and counts those that have finished. Only barriers order its commands, and only the waits
/// of a submission order them with those of other streams.
pub trait DeviceStream: Any + Sync {
    /// That of a copy stream takes only barriers and [`Encoder::copy`].
    fn encoder(&self) -> Result<Box<dyn Encoder>>;

    /// Ends the encoder's batch, and runs it once the other streams have reached these serials, all of which have been
    /// submitted. The stream reaches `serial`, which must exceed all before it, when the batch is done.
    ///
    /// # Safety
    /// The encoder must be this stream's. It, and all that its commands use, must be left as they are until then.
    unsafe fn submit(
        &self,
        encoder: &mut dyn Encoder,
        serial: u64,
        after: &[(&'static dyn DeviceStream, u64)],
    ) -> Result<()>;

    /// The serial of the last batch that has finished.
    fn completed(&self) -> Result<u64>;

    /// Sleeps until `serial` has finished, or the time is up.
    fn wait(&self, serial: u64, limit: Duration) -> Result<()>;

    /// A sync file that is signalled once `serial`, which has been submitted, has finished. `None` if the driver makes
    /// none, or sees no need.
    fn sync_file(&'static self, _serial: u64) -> Result<Option<OwnedFd>> {
        Ok(None)
    }
}

/// Commands that were recorded once, for any number of batches of one stream to run.
pub struct Capture(Native);

/// Records one batch after another. Nothing runs before [`DeviceStream::submit`], whose caller answers for what the
/// commands use. It lives as long as its device.
pub trait Encoder: Any + Send {
    /// Starts a batch. Every other method but `read_timestamps` needs one.
    ///
    /// # Safety
    /// The last batch must have been submitted, and have finished.
    unsafe fn begin(&mut self) -> Result<()>;

    /// Makes all later commands, and the host too if `for_host`, see what all earlier commands did.
    fn barrier(&mut self, for_host: bool);

    /// Binds them for the dispatches that follow, of pipelines that were made for such descriptors, as this one was.
    fn bind(&mut self, pipeline: &Pipeline, descriptors: &[Descriptor]) -> Result<()>;

    /// `constants` is a multiple of 4 bytes long, and the grid within the device's and the pipeline's limits.
    fn dispatch(&mut self, pipeline: &Pipeline, constants: &[u8], grid: Grid);

    fn copy(&mut self, source: &Allocation, destination: &Allocation, regions: &[CopyRegion]);

    /// `offset` and `size` are multiples of 4.
    fn fill(&mut self, target: &Allocation, offset: u64, size: u64, word: u32);

    /// Makes a new texture ready, before all later commands.
    fn prepare_texture(&mut self, texture: &Texture);

    fn copy_to_texture(&mut self, source: &Allocation, texture: &Texture, region: TextureRegion);

    fn copy_from_texture(&mut self, texture: &Texture, destination: &Allocation, region: TextureRegion);

    /// The textures, each given with an origin, have one shape and one texel.
    fn copy_textures(&mut self, from: (&Texture, [u64; 3]), to: (&Texture, [u64; 3]), size: [u64; 3]);

    /// Takes imported memory over from others, or leaves it to them.
    fn pass_memory(&mut self, imported: &Allocation, passage: Passage);

    /// The batch must be submitted after this command. A wait may hold up all of it.
    fn pass_semaphore(&mut self, semaphore: &Semaphore, passage: Passage);

    /// Hands what follows to the device's driver apart from what came before, as its watchdog times each on its own.
    /// Nothing stays bound. After a failure, the batch takes no more commands.
    fn cut(&mut self) -> Result<()>;

    /// Keeps the commands that follow out of the batch, until `end_capture`. No timestamp may be among them.
    fn begin_capture(&mut self) -> Result<()>;

    fn end_capture(&mut self) -> Result<Capture>;

    /// After a failure, the batch takes no more commands.
    fn replay(&mut self, capture: &Capture) -> Result<()>;

    /// Notes the time at which all earlier commands have finished, and gives the note's index.
    fn timestamp(&mut self) -> Result<usize>;

    fn timestamp_count(&self) -> u32;

    /// Those of a batch that has finished running, in the device's ticks.
    fn read_timestamps(&self) -> Result<Vec<u64>>;
}
