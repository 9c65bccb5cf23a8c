//! Running a range as dispatches, each a box of equal work-groups within the device's limits.

use std::array::from_fn;
use std::mem::{replace, take};
use std::sync::Arc;

use pyroclast_compiler::descriptor::{Implicit, KernelDescriptor, PayloadRoute};
use pyroclast_compiler::tiles::{local_size_word, max_extent, tiles_word};
use smallvec::SmallVec;

use super::forecast::Forecast;
use super::range::dispatched_size;
use super::spill::Spill;
use super::{Code, Reuse, Shape, tiles};
use crate::Result;
use crate::engine::Recorder;
use crate::hal::{Descriptor, Form, Grid, Pipeline, Report};
use crate::trace::KernelRun;

/// The compiler counts the work-items of a dispatch in 32 bits.
const MAX_DISPATCH_WIDTH: u64 = 1 << 31;
/// A dispatch of this many work-items keeps a device busy about as long as it takes to record one.
const ITEMS_PER_WEIGHT: u64 = 1 << 18;

/// A kernel's arguments, as it reads them. A launch moves them so often that the heap is quicker than a place inside.
#[derive(Clone, PartialEq)]
pub struct Payload(Vec<u8>);

impl Payload {
    pub fn new(kernel: &KernelDescriptor) -> Self {
        Payload(vec![0; kernel.payload_size as usize])
    }

    pub fn set(&mut self, offset: u32, bytes: &[u8]) {
        self.0[offset as usize..][..bytes.len()].copy_from_slice(bytes);
    }

    pub(super) fn word(&self, offset: u32) -> u32 {
        u32::from_ne_bytes(*self.0[offset as usize..].first_chunk().expect("a payload is made of words"))
    }

    /// Makes it fit any form of its kernel, whose implicit arguments may differ.
    pub fn refit(&mut self, kernel: &KernelDescriptor) {
        let arguments = kernel.implicit_arguments.iter().map(|implicit| implicit.offset).min();
        self.0.truncate(arguments.unwrap_or(kernel.payload_size) as usize);
        self.0.resize(kernel.payload_size as usize, 0);
    }

    /// Sets each implicit argument that `value_of` knows.
    pub fn set_implicit(&mut self, kernel: &KernelDescriptor, value_of: impl Fn(Implicit) -> Option<u64>) {
        for argument in &kernel.implicit_arguments {
            if let Some(value) = value_of(argument.value) {
                self.set(argument.offset, &value.to_ne_bytes());
            }
        }
    }
}

/// What the images and samplers of one launch come to. All is empty for a kernel that has neither.
#[derive(Clone, Default)]
pub struct BoundImages {
    /// By argument index, up to the last image or sampler.
    pub modes: Vec<u32>,
    pub descriptors: Vec<Descriptor>,
}

/// How the device's work-groups map to the range's.
#[derive(Clone, Copy)]
enum Cover {
    /// Each runs this many neighbouring work-groups.
    Groups([u64; 3]),
    /// Each runs a tile, whose sides have these logarithms.
    Tiles([u32; 3]),
}

/// A box of work-groups of one size.
#[derive(Clone, Copy)]
struct Groups {
    first: [u64; 3],
    count: [u64; 3],
    /// As it is dispatched.
    size: [u64; 3],
    /// The second size, as the kernel sees it.
    height: u64,
}

impl Groups {
    fn extent(&self) -> [u64; 3] {
        from_fn(|axis| self.count[axis] * self.size[axis])
    }

    fn items(&self) -> u64 {
        self.extent().iter().product()
    }
}

/// A range has several parts only where its last groups are smaller, or have no partner.
struct Part {
    pipeline: Arc<Pipeline>,
    groups: Groups,
    cover: Cover,
}

pub struct Dispatches {
    pub code: Code,
    shape: Shape,
    local_bytes: u32,
    parts: SmallVec<[Part; 1]>,
    images: BoundImages,
    /// The caller orders the command as one that writes it.
    pub(crate) spill: Option<Spill>,
}

/// All that decides which pipelines a launch needs, but its kernel.
#[derive(Clone)]
pub(super) struct Pattern {
    shape: Shape,
    local_bytes: u32,
    images: BoundImages,
}

impl Pattern {
    /// Makes them, and tells of the one that does most of the work.
    pub fn prepare(&self, code: Code) -> Result<Report> {
        let dispatches = Dispatches::new(code, self.shape, self.local_bytes, self.images.clone(), Reuse::Often)?;
        Ok(dispatches.parts[0].pipeline.report)
    }
}

fn axis_to_pair(code: &Code, groups: &Groups) -> Option<usize> {
    let (axis, device) = (usize::from(code.descriptor().paired_axis?), code.module.engine.profile);
    let fills_lanes = groups.size.iter().product::<u64>().is_multiple_of(device.lanes.into());
    let pays = groups.items() >= device.items_worth_pairing && (fills_lanes || device.refines_at_once);
    (pays && groups.count[axis] > 1).then_some(axis)
}

impl Dispatches {
    pub fn new(code: Code, shape: Shape, local_bytes: u32, images: BoundImages, reuse: Reuse) -> Result<Self> {
        let Shape { global, local, .. } = shape;
        // In each dimension, the first group, the count and the size of the whole groups, and then of the rest.
        let runs: [[(u64, u64, u64); 2]; 3] = from_fn(|axis| {
            let (whole, rest) = (global[axis] / local[axis], global[axis] % local[axis]);
            [(0, whole, local[axis]), (whole, rest.min(1), rest)]
        });
        let (mut parts, kernel) = (SmallVec::new(), code.descriptor());
        let with_rest = (0..3).map(|axis| usize::from(runs[axis][1].1 > 0) << axis).sum::<usize>();
        for corner in (0..=with_rest).filter(|corner| corner & !with_rest == 0) {
            let run: [_; 3] = from_fn(|axis| runs[axis][corner >> axis & 1]);
            let size = dispatched_size(run.map(|run| run.2), kernel, code.module.engine.profile);
            let mut groups =
                Groups { first: run.map(|run| run.0), count: run.map(|run| run.1), size, height: run[1].2 };
            let exact =
                Form { local_size: groups.size.map(|size| size as u32), local_bytes, paired: false, tiled: false };
            // The work counts towards one exact form only.
            let mut items = groups.items();
            if corner == 0
                && let Some(axis) = axis_to_pair(&code, &groups)
                && let Some(pipeline) = code.paired(exact, &images, take(&mut items), reuse)?
            {
                let (mut even, mut together) = (groups, [1; 3]);
                (even.count[axis], together[axis]) = (groups.count[axis] / 2 * 2, 2);
                parts.push(Part { pipeline, groups: even, cover: Cover::Groups(together) });
                (groups.first[axis], groups.count[axis]) = (even.count[axis], groups.count[axis] % 2);
            }
            if groups.items() > 0 {
                let (form, pipeline) = code.choose(exact, &images, items, reuse)?;
                let cover = if form.tiled {
                    let units = code.module.engine.profile.compute_units;
                    Cover::Tiles(tiles::side_logs(groups.extent(), groups.size, form.local_size[0], units))
                } else {
                    Cover::Groups([1; 3])
                };
                parts.push(Part { pipeline, groups, cover });
            }
        }
        let spill = code.spill(global, local)?;
        Ok(Dispatches { code, shape, local_bytes, parts, images, spill })
    }

    /// Whether they are of a tailored kernel, and name no image or memory of their own.
    pub(super) fn is_settled(&self) -> bool {
        self.code.tailored.is_some()
            && self.images.modes.is_empty()
            && self.images.descriptors.is_empty()
            && self.spill.is_none()
    }

    pub fn traced(&self) -> KernelRun {
        let (kernel, pipeline) = (self.code.descriptor(), &self.parts[0].pipeline);
        let text = |sizes: [u64; 3]| sizes.map(|size| size.to_string())[..self.shape.dimensions as usize].join("x");
        KernelRun {
            name: kernel.name.clone(),
            operations: self.code.module.executable.kernels[self.code.index].descriptor.operations,
            global_size: text(self.shape.global),
            local_size: text(self.shape.local),
            registers: pipeline.report.registers,
            spilled_bytes: pipeline.report.private_bytes.unwrap_or(kernel.private_memory_size),
            local_bytes: self.local_bytes,
        }
    }

    pub(super) fn pattern(&self) -> Pattern {
        Pattern { shape: self.shape, local_bytes: self.local_bytes, images: self.images.clone() }
    }

    /// The caller has ordered the command, and set all of the payload that does not describe the range.
    pub fn record(&self, recorder: &mut Recorder, payload: &mut Payload) -> Result<()> {
        let module = &self.code.module;
        recorder.keep(module, &module.lease);
        let items = self.shape.global.iter().product::<u64>();
        recorder.add_weight(items / ITEMS_PER_WEIGHT);
        let mut forecast = self.code.forecast(&payload.0, items);
        let pace = forecast.as_mut().and_then(|forecast| forecast.pace.take());
        recorder.timed(pace, items, |recorder| self.record_slices(recorder, payload, forecast.as_ref()))
    }

    fn record_slices(&self, recorder: &mut Recorder, payload: &mut Payload, forecast: Option<&Forecast>) -> Result<()> {
        let limits = self.code.module.engine.profile.max_group_count.map(u64::from);
        let mut is_first = true;
        for part in &self.parts {
            let Groups { first, count, size, .. } = part.groups;
            let step: [u64; 3] = from_fn(|axis| match part.cover {
                // Even, so that no pair is split.
                Cover::Groups(_) => (MAX_DISPATCH_WIDTH / size[axis]).min(limits[axis]) & !1,
                Cover::Tiles(logs) => max_extent(axis).min(limits[axis] << logs[axis]) / size[axis],
            });
            let together = if let Cover::Groups(together) = part.cover { together } else { [1; 3] };
            let (most, group_size) = (from_fn(|axis| step[axis].min(count[axis])), size.iter().product());
            let most = forecast.map_or(most, |forecast| forecast.fit(most, together, group_size));
            let step = self.spill.as_ref().map_or(most, |spill| spill.fit(most, group_size));
            let mut is_bound = false;
            let starts = |axis: usize| (0..count[axis]).step_by(step[axis] as usize);
            for z in starts(2) {
                for y in starts(1) {
                    for start in starts(0).map(|x| [x, y, z]) {
                        let first = from_fn(|axis| first[axis] + start[axis]);
                        let count = from_fn(|axis| (count[axis] - start[axis]).min(step[axis]));
                        if self.spill.is_some() && !take(&mut is_first) {
                            recorder.encoder().barrier(false);
                        }
                        let groups = Groups { first, count, ..part.groups };
                        if let Some(forecast) = forecast {
                            is_bound &= !recorder.spend(forecast.nanos(groups.items()))?;
                        }
                        if !replace(&mut is_bound, true) {
                            recorder.encoder().bind(&part.pipeline, &self.images.descriptors)?;
                        }
                        self.dispatch(recorder, payload, part, groups)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn dispatch(&self, recorder: &mut Recorder, payload: &mut Payload, part: &Part, groups: Groups) -> Result<()> {
        let Shape { dimensions, offset, global, local } = self.shape;
        let (kernel, extent) = (self.code.descriptor(), groups.extent());
        payload.set_implicit(kernel, |value| {
            let at = |values: [u64; 3], axis: u8| values[usize::from(axis)];
            Some(match (value, part.cover) {
                (Implicit::WorkDimension, _) => dimensions.into(),
                (Implicit::GlobalOffset(axis), _) => at(offset, axis),
                (Implicit::GlobalSize(axis), _) => at(global, axis),
                (Implicit::GroupCount(axis), _) => at(global, axis).div_ceil(at(local, axis)),
                (Implicit::EnqueuedLocalSize(axis), _) => at(local, axis),
                (Implicit::GroupHeight, _) => groups.height,
                (Implicit::FirstGroup(axis), _) => at(groups.first, axis),
                (Implicit::FirstGlobalId(axis), _) => at(offset, axis) + at(groups.first, axis) * at(local, axis),
                (Implicit::SpillBuffer, _) => self.spill.as_ref()?.storage.allocation.address(),
                (Implicit::SpillStrides, _) => groups.count[0] | (groups.count[0] * groups.count[1]) << 32,
                (Implicit::Tiles, Cover::Tiles(logs)) => tiles_word(extent, logs),
                // An exact form may still divide by it.
                (Implicit::TiledLocalSize, _) => local_size_word(groups.size),
                _ => return None,
            })
        });
        let counts = from_fn(|axis| match part.cover {
            Cover::Groups(together) => (groups.count[axis] / together[axis]) as u32,
            Cover::Tiles(logs) => extent[axis].div_ceil(1 << logs[axis]) as u32,
        });
        let grid =
            Grid { groups: counts, local_size: groups.size.map(|size| size as u32), local_bytes: self.local_bytes };
        match kernel.payload_route {
            PayloadRoute::Direct => recorder.encoder().dispatch(&part.pipeline, &payload.0, grid),
            PayloadRoute::Buffer => {
                let address = recorder.payload(&payload.0)?.address();
                recorder.encoder().dispatch(&part.pipeline, &address.to_ne_bytes(), grid);
            }
        }
        Ok(())
    }
}
