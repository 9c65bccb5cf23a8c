//! What a kernel reads of its launch, beyond its arguments.

use serde::{Deserialize, Serialize};

use super::Handle;

/// A range runs as one or more dispatches, each a box of equal work-groups. No dispatch is wider than 2^31
/// work-items in any dimension. The `u8` is a dimension; past the work dimension, sizes are 1 and offsets 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Implicit {
    WorkDimension,
    GlobalOffset(u8),
    GlobalSize(u8),
    /// Of the whole range.
    GroupCount(u8),
    EnqueuedLocalSize(u8),
    /// The group id of this dispatch's first work-group.
    FirstGroup(u8),
    /// The global id of this dispatch's first work-item, the global offset included.
    FirstGlobalId(u8),
    /// The work-items of this dispatch and the sides of a tile, where the kernel runs in tiles.
    Tiles,
    /// The size of this dispatch's work-groups in every dimension, for the same case.
    TiledLocalSize,
    /// The device address of the program's data.
    ProgramData,
    /// The device address of the printf buffer, a multiple of 8.
    PrintfBuffer,
    /// The device address of a 32-bit word that the kernel sets to 1 if the driver cut a loop short.
    LoopBudgetFlag,
    /// The device address of the record of a failed assertion, a multiple of 8.
    AssertionRecord,
    /// The device address of the default device queue, or 0.
    DefaultQueue,
    /// The device address of the table of the device queues' events.
    DeviceEvents,
    /// The number by which the commands that this launch enqueues name it as their parent.
    Launch,
    /// The most work-items in a work-group of the block of this number.
    BlockGroupSize(u32),
    /// The local memory that its variables leave for its arguments.
    BlockLocalBytes(u32),
    /// The second size of this dispatch's work-groups, before their depth is folded into it.
    GroupHeight,
    /// The device address of the memory that stands in for the private memory that the device cannot hold.
    SpillBuffer,
    /// The work-groups in a row of this dispatch and in a plane, in the low and the high half.
    SpillStrides,
    /// The device address of the two records in which a checked kernel reports its faults.
    FaultRecords,
    /// The device address of the table in which it looks up the pointers that are not its arguments.
    ExtentTable,
    /// How far the pointer argument of this index is from the start of its buffer or allocation.
    ArgumentOffset(u32),
    /// The bytes of that which may be read, and those which may be written.
    ReadableBytes(u32),
    WritableBytes(u32),
    /// Always 0, but the device's compiler cannot know that.
    Zero,
    /// Of the image argument of this index, in the low and the high half. An array's layers are its last dimension.
    ImageWidthAndHeight(u32),
    /// The pitch is in pixels, and matters only for an image in a buffer.
    ImageDepthAndPitch(u32),
    /// Zero where the image has no such handle.
    ImageHandle(u32, Handle),
    /// In pixels, for an image in a buffer.
    ImageSlicePitch(u32),
}

impl Implicit {
    /// Whether a kernel that reads it has to do with device queues, their events or blocks.
    pub fn concerns_queues(self) -> bool {
        matches!(self, Self::DefaultQueue | Self::DeviceEvents | Self::BlockGroupSize(_))
    }

    pub fn is_address(self) -> bool {
        matches!(
            self,
            Self::ProgramData
                | Self::PrintfBuffer
                | Self::LoopBudgetFlag
                | Self::AssertionRecord
                | Self::SpillBuffer
                | Self::DefaultQueue
                | Self::DeviceEvents
                | Self::FaultRecords
                | Self::ExtentTable
        )
    }
}
