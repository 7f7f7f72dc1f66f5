//! From a driver status to an error with words in it.

use std::ffi::{CStr, c_char};

use super::api::{self, Status};
use crate::DriverError;

const STUB_LIBRARY: u32 = 34;

/// What the driver wrote into a log buffer.
pub(super) fn log_text(log: &[u8]) -> String {
    CStr::from_bytes_until_nul(log).unwrap_or_default().to_string_lossy().trim().into()
}

impl Status {
    #[inline]
    pub(super) fn result(self) -> Result<(), DriverError> {
        if self.code == api::SUCCESS { Ok(()) } else { Err(self.error()) }
    }

    /// Asks the driver, which knows codes newer than this crate.
    #[cold]
    pub(super) fn error(self) -> DriverError {
        let (name, description) = match self.code {
            // The stub fails every call, including the two that describe errors.
            STUB_LIBRARY => {
                ("CUDA_ERROR_STUB_LIBRARY", "the toolkit's stub libcuda is loaded, not a driver")
            }
            _ => ("an unnamed CUDA error", "this driver has no description of the code"),
        };
        DriverError {
            call: self.call,
            code: self.code,
            name: self.text(api::cuGetErrorName).unwrap_or_else(|| name.into()),
            description: self.text(api::cuGetErrorString).unwrap_or_else(|| description.into()),
        }
    }

    fn text(self, lookup: unsafe extern "C" fn(u32, *mut *const c_char) -> u32) -> Option<String> {
        let mut text = std::ptr::null();
        // SAFETY: on success the driver gives a static C string.
        unsafe {
            let found = lookup(self.code, &mut text) == api::SUCCESS && !text.is_null();
            found
                .then(|| CStr::from_ptr(text).to_string_lossy().into_owned())
                .filter(|text| !text.is_empty())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_code_has_a_name_a_number_and_a_description() {
        // 46 and 226 are newer than cust, and no driver knows the last two.
        for code in [1, 34, 46, 222, 226, 912, 54_321, u32::MAX] {
            let error = Status { call: "cuExample", code }.error();
            assert!(!error.name.is_empty() && !error.description.is_empty());
            let expected =
                format!("cuExample failed with {} ({code}): {}", error.name, error.description);
            assert_eq!(error.to_string(), expected);
        }
        assert_eq!(Status { call: "cuInit", code: 34 }.error().name, "CUDA_ERROR_STUB_LIBRARY");
    }
}
