//! Seeded runs of the trials that `fuzz/` runs under coverage. `JITDOS_ROUNDS` multiplies their number.

#[cfg(feature = "frontend")]
mod card;
mod dpmi;
#[cfg(feature = "frontend")]
mod files;
mod guarded_drive;
#[path = "../support/iso.rs"]
mod iso;
#[cfg(feature = "frontend")]
#[path = "../support/kernel_files.rs"]
mod kernel_files;
mod pair;
mod spaces;
mod state;
mod systems;
mod trials;

use std::panic::catch_unwind;

use fastrand::Rng;

fn repeat(rounds: u64, trial: fn(&[u8]), make: impl Fn(&mut Rng) -> Vec<u8>) {
    let factor = std::env::var("JITDOS_ROUNDS").map_or(1, |factor| factor.parse().unwrap());
    for seed in 0..rounds * factor {
        let input = make(&mut Rng::with_seed(seed));
        assert!(catch_unwind(|| trial(&input)).is_ok(), "with seed {seed}");
    }
}

fn noise(most: usize) -> impl Fn(&mut Rng) -> Vec<u8> {
    move |rng| (0..rng.usize(1..=most)).map(|_| rng.u8(..)).collect()
}

/// Words of a language in any order, with a stray byte here and there.
fn babble(words: &'static str, most: usize) -> impl Fn(&mut Rng) -> Vec<u8> {
    let words: Vec<_> = words.split('·').map(str::as_bytes).collect();
    move |rng| {
        let count = rng.usize(1..=most);
        (0..count)
            .flat_map(|_| if rng.u8(..) < 8 { vec![rng.u8(..)] } else { rng.choice(&words).unwrap().to_vec() })
            .collect()
    }
}

#[test]
fn any_bytes_decode() {
    repeat(200, trials::decoder, noise(64));
}

#[test]
fn the_engines_agree_on_any_program() {
    repeat(200, trials::program, noise(2000));
}

#[test]
fn any_exe_is_run_or_refused() {
    repeat(300, trials::exe, |rng| {
        let header: Vec<u16> = (0..13).map(|_| rng.u16(..) >> rng.choice([0, 8, 13, 14, 15]).unwrap()).collect();
        header.iter().flat_map(|word| word.to_le_bytes()).chain(noise(2000)(rng)).collect()
    });
}

#[test]
fn any_disk_is_booted_or_refused() {
    repeat(100, trials::boot, noise(600));
}

#[test]
fn any_damaged_image_is_used_or_refused() {
    repeat(100, systems::images, noise(30));
}

#[test]
fn the_disk_controllers_take_any_commands() {
    repeat(40, systems::controllers, noise(4000));
}

#[test]
fn the_apics_take_any_accesses() {
    repeat(40, systems::apics, noise(2000));
}

#[test]
fn the_services_of_disks_and_buses_take_any_registers() {
    repeat(40, systems::firmware, noise(4000));
}

#[test]
fn any_service_takes_any_registers() {
    repeat(200, trials::calls, noise(4000));
}

#[test]
fn the_dpmi_host_takes_any_calls_and_jumps() {
    repeat(100, dpmi::calls, noise(1000));
}

#[test]
fn any_port_takes_any_value() {
    repeat(100, trials::ports, noise(4000));
}

#[test]
fn the_ultrasound_takes_any_values() {
    repeat(30, trials::ultrasound, noise(2000));
}

#[test]
fn the_engines_agree_in_many_address_spaces() {
    repeat(40, spaces::spaces, noise(200));
}

#[test]
fn any_state_is_refused_or_runs_on() {
    repeat(30, state::state, noise(1500));
}

#[test]
fn any_batch_file_ends_or_loops() {
    const WORDS: &str = "\n·\r\n·\n·\n· · · ·echo ·call ·cd ·copy ·del ·dir ·for %%a in (·) do ·goto ·if ·not ·exist ·\
        errorlevel ·==·md ·rd ·ren ·set ·shift·type ·path ·prompt ·command /c ·lh ·date ·time ·@·:·:x·x·=·%·%1·%0·%%a·%x%·\
        >·>>·<·|·+·\"·*·*.*·?·..·\\·c:·z:·/b·nul·con·run·a.txt·sub·ok·255";
    repeat(300, trials::batch, babble(WORDS, 80));
}

#[test]
fn no_path_leaves_its_drive() {
    const WORDS: &str = "\0·\0·\\·\\·/·..·..·.·...·c:·z:·:· ·*·?·sub·a.txt·a·nul·con·dev·longna~1·abcdefghijklm";
    repeat(200, trials::paths, babble(WORDS, 40));
}

#[cfg(feature = "frontend")]
#[test]
fn any_text_is_taken_or_refused_as_an_option() {
    const WORDS: &str = " · ·\n·\r\n·,·:·0x·h·$·0·1·9F·CD21·00000010: ·0000000 ·*·-·|·db ·;·'·\"·+·-·up·ctrl·kp2·ms·s·.·e·é·\u{feff}·\
        99999999999999999999·mips·=·inf";
    repeat(300, trials::options, babble(WORDS, 12));
}

#[cfg(feature = "frontend")]
#[test]
fn any_card_is_read_or_refused() {
    repeat(60, card::card, noise(150));
}

#[cfg(feature = "frontend")]
#[test]
fn any_zip_is_played_or_refused() {
    const NAMES: &str = "\n·\n·/·/·\\·..·.·c:·a.txt·A.TXT·sub·x.bat·x.exe·dosbox.conf·a.img·a.cue·con· ·é·__MACOSX";
    repeat(40, files::zip, noise(12));
    repeat(40, files::zip, |rng| [vec![rng.u8(..) | 1], babble(NAMES, 20)(rng)].concat());
}

#[cfg(feature = "frontend")]
#[test]
fn any_conf_is_used_or_refused() {
    const WORDS: &str = "\n·\n·\n·\r\n· · ·\nmount c .·\nmount ·\nimgmount ·\nboot ·\nc:\n·\nwork\n·\ncd ·\ndel ·\necho x >·\
        a ·c ·d ·..·..·../..·\\·/·.·\"·sub·secret·a.img·a.iso· -t ·iso·floppy· -label · -u ·@·[cpu]·\ncycles=·\nmemsize=·\
        \nmachine=·\nirq=·fixed ·99999999999·0·-1·%·é";
    repeat(40, files::conf, |rng| [babble(WORDS, 6)(rng), b"\n[autoexec]\n".to_vec(), babble(WORDS, 20)(rng)].concat());
}

#[cfg(feature = "frontend")]
#[test]
fn any_cue_sheet_is_used_or_refused() {
    const START: &[u8] = b"FILE a.iso BINARY\nTRACK 01 MODE1/2048\nINDEX 01 00:00:00";
    const LINES: &str = "\nFILE a.bin BINARY·\nFILE \"a.wav\" WAVE·\nFILE a.bin MP3·\nFILE ../../secret BINARY·\
        \nTRACK 02 AUDIO\nINDEX 01 00:00:00·\nTRACK 03 AUDIO\nINDEX 01 00:00:10·\nTRACK 02 MODE2/2352·\nTRACK 99 AUDIO·\
        \nINDEX 00 00:00:05·\nINDEX 01 99:59:74·\nPREGAP 00:02:00·\nPOSTGAP 99999999:00:00·0·9·\"";
    repeat(60, files::cue, |rng| {
        [&START[..if rng.u8(..) < 32 { 0 } else { START.len() }], &babble(LINES, 5)(rng)].concat()
    });
}

#[cfg(feature = "frontend")]
#[test]
fn any_damaged_fat_volume_is_used_or_refused() {
    repeat(60, files::fat, noise(60));
}

#[cfg(feature = "frontend")]
#[test]
fn nothing_on_a_folders_disk_leads_outside_when_it_is_taken_out() {
    repeat(30, files::folder_disk, noise(600));
}

#[cfg(feature = "frontend")]
#[test]
fn any_kernel_is_booted_or_refused() {
    repeat(200, files::kernel, noise(16));
}

#[cfg(feature = "frontend")]
#[test]
fn any_kept_changes_are_used_or_refused() {
    repeat(40, files::changes, noise(50));
}
