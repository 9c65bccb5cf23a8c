fn main() {
    // The driver's threads and exit handlers must not outlive their code, so `dlclose` leaves the library loaded.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    println!("cargo::rerun-if-changed=build.rs");
}
