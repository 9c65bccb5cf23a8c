//! `cl_khr_unified_svm`: one set of calls for SVM and for the kinds of memory that Intel's extension has.

use pyroclast::objects::shared::{AllocationKind, Region};

use super::device;
use super::prelude::*;

/// By the index of their type, and in the order in which they are suggested: the fastest for kernels first.
const TYPES: [AllocationKind; 5] = [
    AllocationKind::Device,
    AllocationKind::CoarseSvm,
    AllocationKind::Shared,
    AllocationKind::Host,
    AllocationKind::FineSvm,
];

const ACCESS_FLAGS: cl_bitfield = CL_SVM_ALLOC_ACCESS_HOST_NOREAD_KHR
    | CL_SVM_ALLOC_ACCESS_HOST_NOWRITE_KHR
    | CL_SVM_ALLOC_ACCESS_DEVICE_NOREAD_KHR
    | CL_SVM_ALLOC_ACCESS_DEVICE_NOWRITE_KHR;

/// 0 if the device lacks the kind.
fn capabilities(device: &'static Device, kind: AllocationKind) -> cl_bitfield {
    const OF_ALL: cl_bitfield = CL_SVM_CAPABILITY_SINGLE_ADDRESS_SPACE_KHR
        | CL_SVM_CAPABILITY_DEVICE_READ_KHR
        | CL_SVM_CAPABILITY_DEVICE_WRITE_KHR
        | CL_SVM_CAPABILITY_DEVICE_ATOMIC_ACCESS_KHR
        | CL_SVM_CAPABILITY_INDIRECT_ACCESS_KHR;
    const OF_CONTEXT: cl_bitfield = CL_SVM_CAPABILITY_DEVICE_UNASSOCIATED_KHR | CL_SVM_CAPABILITY_CONTEXT_ACCESS_KHR;
    const ON_HOST: cl_bitfield = CL_SVM_CAPABILITY_HOST_READ_KHR | CL_SVM_CAPABILITY_HOST_WRITE_KHR;
    let atomics =
        if device.profile().shares_atomics_with_host { CL_SVM_CAPABILITY_CONCURRENT_ATOMIC_ACCESS_KHR } else { 0 };
    let concurrent = OF_CONTEXT | ON_HOST | CL_SVM_CAPABILITY_CONCURRENT_ACCESS_KHR | atomics;
    let own = match kind {
        _ if !device.can_allocate(kind) => return 0,
        AllocationKind::Device => CL_SVM_CAPABILITY_DEVICE_OWNED_KHR,
        AllocationKind::CoarseSvm => OF_CONTEXT | CL_SVM_CAPABILITY_HOST_MAP_KHR,
        AllocationKind::Shared => ON_HOST,
        AllocationKind::Host => concurrent | CL_SVM_CAPABILITY_HOST_OWNED_KHR,
        AllocationKind::FineSvm => concurrent | CL_SVM_CAPABILITY_HOST_MAP_KHR,
    };
    OF_ALL | own
}

/// What those of the devices that have the kind have in common.
fn common_capabilities(devices: &[&'static Device], kind: AllocationKind) -> cl_bitfield {
    let each = devices.iter().map(|device| capabilities(device, kind));
    each.filter(|&bits| bits != 0).reduce(|common, bits| common & bits).unwrap_or(0)
}

/// The answer for a device, or for a platform with these.
pub fn types(devices: &[&'static Device]) -> Answer {
    Answer::one(TYPES.map(|kind| common_capabilities(devices, kind)))
}

#[derive(Default)]
struct Wishes {
    device: Option<&'static Device>,
    alignment: u64,
    properties: Vec<cl_ulong>,
}

impl Wishes {
    fn read(context: &Context, properties: Properties<cl_ulong>) -> Result<Self> {
        let mut wishes = Wishes::default();
        wishes.properties = properties.read(CL_INVALID_PROPERTY, |name, value| {
            let invalid = || error!(CL_INVALID_PROPERTY, "the property {name:#x} = {value:#x} is not supported");
            match cl_uint::try_from(name) {
                Ok(CL_SVM_ALLOC_ASSOCIATED_DEVICE_HANDLE_KHR) if value == 0 => {}
                Ok(CL_SVM_ALLOC_ASSOCIATED_DEVICE_HANDLE_KHR) => {
                    wishes.device = Some(device::named_in(context, value).map_err(|_| invalid())?);
                }
                Ok(CL_SVM_ALLOC_ACCESS_FLAGS_KHR) if value & !ACCESS_FLAGS == 0 => {}
                Ok(CL_SVM_ALLOC_ALIGNMENT_KHR) if Region::can_align_to(value) => wishes.alignment = value,
                _ => return Err(invalid()),
            }
            Ok(())
        })?;
        Ok(wishes)
    }
}

/// For this device, or else for all of the context.
fn capabilities_for(context: &Context, device: Option<&'static Device>, kind: AllocationKind) -> cl_bitfield {
    device.map_or_else(|| common_capabilities(&context.devices, kind), |device| capabilities(device, kind))
}

pub extern "C" fn clSVMAllocWithPropertiesKHR(
    context: Handle<Context>,
    properties: Properties<cl_ulong>,
    index: cl_uint,
    size: u64,
    status: Out<cl_int>,
) -> u64 {
    create("clSVMAllocWithPropertiesKHR", status, || {
        let context = context.get()?;
        let Wishes { device, alignment, properties } = Wishes::read(&context, properties)?;
        let &kind =
            TYPES.get(index as usize).ok_or_else(|| error!(CL_INVALID_VALUE, "there is no type {index} of SVM"))?;
        let offered = capabilities_for(&context, device, kind);
        ensure!(offered != 0, CL_INVALID_OPERATION, "the device does not have type {index} of SVM");
        let needs_device = offered & CL_SVM_CAPABILITY_DEVICE_UNASSOCIATED_KHR == 0;
        ensure!(
            device.is_some() || !needs_device,
            CL_INVALID_PROPERTY,
            "type {index} of SVM needs an associated device"
        );
        if size == 0 {
            return Ok(0);
        }
        let address = context.allocate_shared(kind, device, 0, size, alignment)?;
        context.shared.allocated_at(address)?.properties.get_or_init(|| properties);
        Ok(address)
    })
}

pub extern "C" fn clSVMFreeWithPropertiesKHR(
    context: Handle<Context>,
    properties: Properties<cl_ulong>,
    flags: cl_bitfield,
    address: u64,
) -> cl_int {
    count("clSVMFreeWithPropertiesKHR", || {
        let context = context.get()?;
        properties.read_none()?;
        ensure!(flags == 0, CL_INVALID_VALUE, "the flags {flags:#x} are unknown");
        context.shared.free(address)
    })
}

pub extern "C" fn clGetSVMPointerInfoKHR(
    context: Handle<Context>,
    device: Handle<Device>,
    address: u64,
    name: cl_uint,
    room: usize,
    value: Answers,
    size: Out<usize>,
) -> cl_int {
    call("clGetSVMPointerInfoKHR", || {
        let context = context.get()?;
        let device = (!device.is_null()).then(|| device.lasting()).transpose()?;
        device.map(|device| context.require(device)).transpose()?;
        let region = context.shared.find(address);
        let region = region.as_deref();
        let properties = region.and_then(|region| region.properties.get()).map_or(&[][..], Vec::as_slice);
        let answer = match name {
            CL_SVM_INFO_TYPE_INDEX_KHR => {
                let index = region.and_then(|region| TYPES.iter().position(|&kind| kind == region.kind));
                Answer::uint(index.map_or(cl_uint::MAX, |index| index as cl_uint))
            }
            CL_SVM_INFO_CAPABILITIES_KHR => {
                let reached = region.filter(|region| device.is_none_or(|it| region.check_reach(&context, it).is_ok()));
                Answer::ulong(
                    reached.map_or(0, |region| capabilities_for(&context, device.or(region.device), region.kind)),
                )
            }
            CL_SVM_INFO_PROPERTIES_KHR => Answer::list(properties),
            CL_SVM_INFO_ACCESS_FLAGS_KHR => {
                Answer::ulong(property(properties, CL_SVM_ALLOC_ACCESS_FLAGS_KHR).unwrap_or(0))
            }
            _ => extent_info(region, name)?,
        };
        value.give(room, size, answer)
    })
}

/// The queries that Intel's extension has too, with the same numbers.
pub fn extent_info(region: Option<&Region>, name: cl_uint) -> Result<Answer> {
    Ok(match name {
        CL_MEM_ALLOC_BASE_PTR_INTEL => Answer::ulong(region.map_or(0, |region| region.address)),
        CL_MEM_ALLOC_SIZE_INTEL => Answer::size(region.map_or(0, |region| region.size)),
        CL_MEM_ALLOC_DEVICE_INTEL => {
            Answer::one(region.and_then(|region| region.device).map(Handle::of).unwrap_or_default())
        }
        _ => return Err(unknown_query(name)),
    })
}

pub extern "C" fn clGetSVMSuggestedTypeIndexKHR(
    context: Handle<Context>,
    required: cl_bitfield,
    desired: cl_bitfield,
    properties: Properties<cl_ulong>,
    _size: u64,
    suggestion: Out<cl_uint>,
) -> cl_int {
    call("clGetSVMSuggestedTypeIndexKHR", || {
        let context = context.get()?;
        let device = Wishes::read(&context, properties)?.device;
        ensure!(!suggestion.is_null(), CL_INVALID_VALUE, "the place for the suggestion is null");
        let offers = (0..).zip(TYPES.map(|kind| capabilities_for(&context, device, kind)));
        // Among equals, a type that can be allocated with these very properties comes first.
        let flaws = |bits: cl_bitfield| {
            ((desired & !bits).count_ones(), device.is_none() && bits & CL_SVM_CAPABILITY_DEVICE_UNASSOCIATED_KHR == 0)
        };
        let best = offers.filter(|&(_, bits)| bits != 0 && required & !bits == 0).min_by_key(|&(_, bits)| flaws(bits));
        suggestion.set(best.map_or(cl_uint::MAX, |(index, _)| index));
        Ok(())
    })
}
