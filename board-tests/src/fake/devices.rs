//! The devices that the fake driver can pose as.

use super::Device;

impl Device {
    /// An OpenCL 1.2 GPU with no extension.
    pub fn bare() -> Self {
        Self::default()
    }

    /// Every Mali of which a public report was found. What a report leaves out is as on [`Device::bare`].
    pub fn malis() -> Vec<Self> {
        let mut devices: Vec<Self> =
            serde_json::from_str(include_str!("mali-devices.json")).expect("the table is valid");
        for device in devices.iter_mut().filter(|device| device.name == Self::bare().name) {
            device.name = format!("Mali-{}", device.gpu);
        }
        devices
    }

    /// The RK3588's G610 under Arm's driver g6p0: OpenCL 2.1, coarse SVM, import of host memory and dma-bufs,
    /// scheduling controls, priority hints and `printf`.
    pub fn g610() -> Self {
        Self::find(|device| device.name == "Mali-LODX r0p0")
    }

    /// A phone's G610, which also imports Android hardware buffers.
    pub fn g610_android() -> Self {
        Self::find(|device| device.has("cl_arm_import_memory_android_hardware_buffer"))
    }

    /// The report of this model, such as `T860`, that lists the most extensions.
    pub fn mali(gpu: &str) -> Self {
        let reports = Self::malis().into_iter().filter(|device| device.gpu.eq_ignore_ascii_case(gpu));
        reports.max_by_key(|device| device.extensions.len()).unwrap_or_else(|| panic!("no report of a {gpu}"))
    }

    fn find(wanted: impl Fn(&Self) -> bool) -> Self {
        Self::malis().into_iter().find(wanted).expect("the table has this device")
    }
}
