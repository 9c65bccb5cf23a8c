//! Copies and fills of boxes of pixels. The caller has ordered the command, and keeps its memory alive.

use std::sync::Arc;

use crate::Result;
use crate::command::service;
use crate::device::Device;
use crate::hal::{Allocation, Texture, TextureRegion};
use crate::memory::Storage;
use crate::memory::layout::{Extent, Layout, Pieces};
use crate::stream::Recorder;

/// Bounds the memory that a copy or a fill passes through.
const MAX_PIECE_BYTES: u64 = 16 << 20;

type Side<'a> = (&'a Allocation, Layout);

/// At least one side is a texture.
pub fn copy(recorder: &mut Recorder, device: &'static Device, from: Side, to: Side, extent: Extent) -> Result<()> {
    let is_aligned = |texture: &Texture, layout: Layout| layout.offset.is_multiple_of(texture.spec.texel.bytes());
    match (from.0.texture(), to.0.texture()) {
        (Some(source), Some(destination)) if source.spec.shape == destination.spec.shape => {
            let size = [extent[0] / source.spec.texel.bytes(), extent[1], extent[2]];
            let ends =
                [(source, from.1), (destination, to.1)].map(|(texture, at)| (texture, pixel_at(texture, at.offset)));
            recorder.encoder().copy_textures(ends[0], ends[1], size);
        }
        (Some(texture), None) if is_aligned(texture, to.1) => {
            for region in regions(texture, from.1.offset, to.1, extent) {
                recorder.encoder().copy_from_texture(texture, to.0, region);
            }
        }
        (None, Some(texture)) if is_aligned(texture, from.1) => {
            for region in regions(texture, to.1.offset, from.1, extent) {
                recorder.encoder().copy_to_texture(from.0, texture, region);
            }
        }
        _ => {
            let (pieces, between) = in_pieces(recorder, device, extent)?;
            for (origin, extent) in (0..).map_while(|index| pieces.get(index)) {
                let between = (&between.allocation, Layout::packed(0, extent));
                service::copy(recorder, device, (from.0, from.1.at(origin)), between, extent)?;
                recorder.encoder().barrier(false);
                service::copy(recorder, device, between, (to.0, to.1.at(origin)), extent)?;
                recorder.encoder().barrier(false);
            }
        }
    }
    Ok(())
}

pub fn fill(
    recorder: &mut Recorder,
    device: &'static Device,
    target: Side,
    extent: Extent,
    pixel: &[u8],
) -> Result<()> {
    let (pieces, filled) = in_pieces(recorder, device, extent)?;
    service::fill(recorder, device, &filled.allocation, 0..pieces.max_bytes(), pixel)?;
    recorder.encoder().barrier(false);
    (0..).map_while(|index| pieces.get(index)).try_for_each(|(origin, extent)| {
        service::copy(
            recorder,
            device,
            (&filled.allocation, Layout::packed(0, extent)),
            (target.0, target.1.at(origin)),
            extent,
        )
    })
}

/// The pieces of a box, and memory for one of them that lasts as long as the command.
fn in_pieces(recorder: &mut Recorder, device: &'static Device, extent: Extent) -> Result<(Pieces, Arc<Storage>)> {
    let pieces = Pieces::new(extent, MAX_PIECE_BYTES);
    let memory = recorder.temporary(device, pieces.max_bytes())?;
    recorder.add_weight(pieces.max_bytes() >> 20);
    Ok((pieces, memory))
}

/// The pixel at this offset of a texture's packed bytes.
fn pixel_at(texture: &Texture, offset: u64) -> [u64; 3] {
    let (index, [width, height, _]) = (offset / texture.spec.texel.bytes(), texture.spec.size);
    [index % width, index / width % height, index / (width * height)]
}

/// The regions that make up a box at `offset` of a texture. There is one, unless the box is a single run of bytes
/// that goes on from row to row, as it is when contents move between devices.
fn regions(texture: &Texture, offset: u64, buffer: Layout, extent: Extent) -> Vec<TextureRegion> {
    let (pixel, [width, height, _]) = (texture.spec.texel.bytes(), texture.spec.size);
    let (origin, run) = (pixel_at(texture, offset), extent[0] / pixel);
    if origin[0] + run <= width {
        let row_pixels = if extent[1] * extent[2] > 1 { buffer.row_pitch / pixel } else { run };
        let slice_rows = if extent[2] > 1 { buffer.slice_pitch / buffer.row_pitch } else { extent[1] };
        let size = [run, extent[1], extent[2]];
        return vec![TextureRegion { origin, size, buffer_offset: buffer.offset, row_pixels, slice_rows }];
    }
    let (mut regions, mut done) = (Vec::new(), 0);
    while done < run {
        let (origin, left) = (pixel_at(texture, offset + done * pixel), run - done);
        let size = match origin {
            [0, 0, _] if left >= width * height => [width, height, left / (width * height)],
            [0, y, _] if left >= width => [width, (left / width).min(height - y), 1],
            [x, ..] => [left.min(width - x), 1, 1],
        };
        let buffer_offset = buffer.offset + done * pixel;
        regions.push(TextureRegion { origin, size, buffer_offset, row_pixels: size[0], slice_rows: size[1] });
        done += size.iter().product::<u64>();
    }
    regions
}
