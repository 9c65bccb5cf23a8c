//! The one platform, and its devices.

use std::sync::LazyLock;

use crate::hal::{self, Adapter, DeviceKind, Profile};
use crate::objects::device::{Device, Extension};
use crate::objects::header::{Header, ObjectKind};
use crate::os::{exit, fork, libraries, threads};
use crate::settings;

#[repr(C)]
pub struct Platform {
    pub header: Header,
    /// Looked for only when asked for: starting the back ends is slow, and the application may want another platform.
    found: LazyLock<Found>,
}

#[derive(Default)]
struct Found {
    devices: Vec<Device>,
    left_out: Vec<String>,
}

impl Platform {
    pub fn get() -> &'static Platform {
        static PLATFORM: Platform = Platform { header: Header::new(ObjectKind::Platform), found: LazyLock::new(find) };
        settings();
        &PLATFORM
    }

    pub fn devices(&'static self) -> &'static [Device] {
        &self.found.devices
    }

    /// A sentence for each device that is not offered, or one on why there is none.
    pub fn left_out(&self) -> &[String] {
        &self.found.left_out
    }

    /// Those that every device has.
    pub fn extensions(&'static self) -> Vec<Extension> {
        let mut common = self.devices().first().map_or(vec![Extension::ICD], |device| device.extensions.clone());
        common.retain(|extension| self.devices().iter().all(|device| device.extensions.contains(extension)));
        common
    }
}

fn find() -> Found {
    let mut found = Found::default();
    let mut adapters = Vec::new();
    let listed = fork::shut_out_children().and_then(|()| {
        libraries::loading_driver(&hal::SHARED_LIBRARIES, || Ok(threads::on_large_stack(hal::adapters)?))
    });
    for adapter in listed.unwrap_or_else(|error| vec![Err(error.reason.into())]) {
        match adapter {
            Ok(adapter) => adapters.push(Some(adapter)),
            Err(reason) => found.left_out.push(reason),
        }
    }
    exit::arm(1);
    adapters
        .sort_by_key(|adapter| adapter.as_ref().map(|adapter| (adapter.profile().kind, cuts_loops(adapter.profile()))));
    let choices = &settings().devices;
    if choices.is_empty() {
        let is_sound_cpu = |profile: &Profile| profile.kind == DeviceKind::Cpu && !cuts_loops(profile);
        if adapters.iter().flatten().any(|adapter| is_sound_cpu(adapter.profile())) {
            let is_replaced =
                |adapter: &mut Box<dyn Adapter>| cuts_loops(adapter.profile()) && !adapter.profile().is_driver_chosen;
            let replaced = adapters.iter_mut().filter_map(|adapter| adapter.take_if(is_replaced));
            let reason =
                |adapter: Box<dyn Adapter>| format!("{} is left out for a newer one", adapter.profile().driver);
            found.left_out.extend(replaced.map(reason));
        }
        found.devices.extend(adapters.drain(..).flatten().map(Device::new));
    }
    let own_number = number_for_rank(adapters.iter().flatten().map(|adapter| adapter.profile())).to_string();
    for choice in choices.iter().map(|choice| if choice == "rank" { &own_number } else { choice }) {
        let chosen = adapters
            .iter_mut()
            .enumerate()
            .filter_map(|(number, adapter)| adapter.take_if(|adapter| is_chosen(choice, number, adapter.profile())));
        found.devices.extend(chosen.map(Device::new));
    }
    let unchosen = adapters.into_iter().flatten().map(|adapter| adapter.profile().name.clone());
    found.left_out.extend(unchosen.map(|name| format!("{name} is left out, as PYROCLAST_DEVICES does not choose it")));
    found.left_out.iter().for_each(|reason| log::info!("{reason}"));
    found
}

/// The processes of a machine take its devices of the best kind in turn. Those come first.
fn number_for_rank<'a>(profiles: impl Iterator<Item = &'a Profile>) -> usize {
    let kinds: Vec<_> = profiles.map(|profile| profile.kind).collect();
    let best = kinds.iter().filter(|&kind| Some(kind) == kinds.first()).count();
    settings().local_rank.unwrap_or(0) % best.max(1)
}

fn cuts_loops(profile: &Profile) -> bool {
    profile.target.cuts_loops_short()
}

fn is_chosen(choice: &str, number: usize, profile: &Profile) -> bool {
    match choice.parse::<usize>() {
        Ok(chosen) => chosen == number,
        Err(_) => profile.name.to_lowercase().contains(&choice.to_lowercase()),
    }
}
