//! Runs the trial of tests/hostile that `JITDOS_TRIAL` names. All share one binary, because each link takes long.
#![no_main]

#[path = "../../tests/hostile/card.rs"]
mod card;
#[path = "../../tests/hostile/dpmi.rs"]
mod dpmi;
#[path = "../../tests/hostile/files.rs"]
mod files;
#[path = "../../tests/hostile/guarded_drive.rs"]
mod guarded_drive;
#[path = "../../tests/support/iso.rs"]
mod iso;
#[path = "../../tests/support/kernel_files.rs"]
mod kernel_files;
#[path = "../../tests/hostile/pair.rs"]
mod pair;
#[path = "../../tests/hostile/spaces.rs"]
mod spaces;
#[path = "../../tests/hostile/state.rs"]
mod state;
#[path = "../../tests/hostile/systems.rs"]
mod systems;
#[path = "../../tests/hostile/trials.rs"]
mod trials;

use std::sync::LazyLock;

static TRIAL: LazyLock<fn(&[u8])> = LazyLock::new(|| match std::env::var("JITDOS_TRIAL").as_deref() {
    Ok("apics") => systems::apics,
    Ok("batch") => trials::batch,
    Ok("boot") => trials::boot,
    Ok("calls") => trials::calls,
    Ok("card") => card::card,
    Ok("changes") => files::changes,
    Ok("conf") => files::conf,
    Ok("controllers") => systems::controllers,
    Ok("cue") => files::cue,
    Ok("decoder") => trials::decoder,
    Ok("dpmi") => dpmi::calls,
    Ok("exe") => trials::exe,
    Ok("fat") => files::fat,
    Ok("firmware") => systems::firmware,
    Ok("folder_disk") => files::folder_disk,
    Ok("images") => systems::images,
    Ok("kernel") => files::kernel,
    Ok("options") => trials::options,
    Ok("paths") => trials::paths,
    Ok("ports") => trials::ports,
    Ok("program") => trials::program,
    Ok("spaces") => spaces::spaces,
    Ok("state") => state::state,
    Ok("ultrasound") => trials::ultrasound,
    Ok("zip") => files::zip,
    _ => panic!("set JITDOS_TRIAL to one of the trials that docs/safety.md lists"),
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| TRIAL(bytes));
