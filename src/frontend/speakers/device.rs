//! The host's sound device, through miniaudio.

use std::ffi::c_void;
use std::time::Duration;
use std::{ptr, slice, thread};

use maudio_sys::ffi::{self as ma, ma_result_MA_SUCCESS as SUCCESS};

use super::queue::Queue;
use crate::devices::sound::SAMPLE_RATE;

const PERIOD_MILLISECONDS: u32 = 10;
/// The device is stopped after this much silence.
const REST_AFTER: Duration = Duration::from_secs(5);

/// Returns only if the device fails.
pub(super) fn drive(queue: Queue) {
    #[cfg(target_os = "linux")]
    silence_library_errors();
    let mut storage = Box::<ma::ma_device>::new_uninit();
    let device = storage.as_mut_ptr();
    // SAFETY: the device is used only once it has been initialised, and is closed before it or the queue can move.
    unsafe {
        let mut config = ma::ma_device_config_init(ma::ma_device_type_ma_device_type_playback);
        config.playback.format = ma::ma_format_ma_format_s16;
        config.playback.channels = 2;
        config.sampleRate = SAMPLE_RATE;
        config.periodSizeInMilliseconds = PERIOD_MILLISECONDS;
        config.dataCallback = Some(fill);
        config.pUserData = ptr::from_ref(&queue).cast_mut().cast();
        if ma::ma_device_init(ptr::null_mut(), &config, device) != SUCCESS {
            return;
        }
        while ma::ma_device_start(device) == SUCCESS {
            let mut heard = None;
            while heard.replace(queue.lock().end) != heard {
                thread::sleep(REST_AFTER);
            }
            ma::ma_device_stop(device);
            while heard == Some(queue.lock().end) {
                thread::park();
            }
        }
        ma::ma_device_uninit(device);
    }
}

unsafe extern "C" fn fill(device: *mut ma::ma_device, output: *mut c_void, _: *const c_void, count: u32) {
    // SAFETY: `drive` gave the device its queue, and asked for frames of this form.
    unsafe {
        (*(*device).pUserData.cast::<Queue>()).lock().pull(slice::from_raw_parts_mut(output.cast(), count as usize))
    }
}

/// ALSA and JACK print dozens of lines on standard error when they find no device.
#[cfg(target_os = "linux")]
fn silence_library_errors() {
    extern "C" fn say_nothing() {}
    for (library, setter) in
        [(c"libasound.so.2", c"snd_lib_error_set_handler"), (c"libjack.so.0", c"jack_set_error_function")]
    {
        // SAFETY: each setter takes one pointer to a function with no result, whose arguments the C convention lets
        // the callee ignore. The libraries are never closed, so the setting lasts.
        unsafe {
            let library = libc::dlopen(library.as_ptr(), libc::RTLD_LAZY);
            let setter = if library.is_null() { library } else { libc::dlsym(library, setter.as_ptr()) };
            std::mem::transmute::<*mut libc::c_void, Option<extern "C" fn(extern "C" fn())>>(setter)
                .inspect(|set| set(say_nothing));
        }
    }
}
