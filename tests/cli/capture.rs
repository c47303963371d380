//! Screenshots and recordings.

use crate::rig::{ENGINES, Folder, finish};

/// Waits for nine ticks: `mov cx, 9; hlt; loop $-1`.
const HALF_A_SECOND: &[u8] = b"\xB9\x09\x00\xF4\xE2\xFD";
const MODE_13H: &[u8] = b"\xB8\x13\x00\xCD\x10";
const REST: &[u8] = b"\xF4\xEB\xFD";

/// Sets the DAC's colour 0.
fn background([red, green, blue]: [u8; 3]) -> Vec<u8> {
    vec![0xB8, 0x10, 0x10, 0x31, 0xDB, 0xB6, red, 0xB9, blue, green, 0xCD, 0x10]
}

/// The first pixel's colour in each of a GIF's frames, and the frame's time in hundredths of a second.
pub fn frames(bytes: &[u8]) -> Vec<([u8; 3], u16)> {
    let mut options = gif::DecodeOptions::new();
    options.set_color_output(gif::ColorOutput::RGBA);
    let frames = options.read_info(bytes).unwrap().into_iter().map(Result::unwrap);
    frames.map(|frame| (*frame.buffer.first_chunk().unwrap(), frame.delay)).collect()
}

/// The left channel of a WAV file.
pub fn samples(bytes: &[u8]) -> Vec<i16> {
    hound::WavReader::new(bytes).unwrap().samples().step_by(2).map(Result::unwrap).collect()
}

#[test]
fn a_screenshot_has_the_modes_size_even_after_a_fault() {
    let folder = Folder::with(&[("a.com", &[MODE_13H, &background([63, 32, 1]), b"\x0F\x0B"].concat())]);
    folder.run("--headless --screenshot a.png a").says(126, "invalid opcode");
    assert!(folder.picture("a.png") == ((320, 200), vec![[0xFF, 0x82, 0x04]; 64_000]));
}

#[test]
fn a_gif_keeps_the_pace_and_the_colours_across_modes_and_repeats_exactly() {
    let mode_12h = b"\xB8\x12\x00\xCD\x10";
    let program = [MODE_13H, &background([63, 32, 1]), HALF_A_SECOND, mode_12h, &background([1, 2, 3]), REST].concat();
    let folder = Folder::with(&[("a.com", &program)]);
    let [compiled, interpreted] = ENGINES.map(|engine| {
        folder.run(&format!("{engine} --headless --speed 486 --seconds 2 --record a.gif a")).gives(0, "");
        folder.read("a.gif")
    });
    assert_eq!(compiled, interpreted);
    let frames = frames(&compiled);
    let time = |wanted| frames.iter().filter(|(colour, _)| *colour == wanted).map(|(_, time)| time).sum::<u16>();
    assert!(time([0xFF, 0x82, 0x04]).abs_diff(49) <= 4 && time([4, 8, 12]).abs_diff(151) <= 4, "{frames:?}");
    assert_eq!(frames.iter().map(|(_, time)| time).sum::<u16>(), 200);
}

#[test]
fn a_wav_has_the_runs_length_its_silence_and_its_pitch() {
    let tone = b"\xB0\xB6\xE6\x43\xB0\x98\xE6\x42\xB0\x0A\xE6\x42\xB0\x03\xE6\x61";
    let folder = Folder::with(&[("a.com", &[HALF_A_SECOND, tone, REST].concat())]);
    folder.run("--headless --speed 486 --seconds 2 --wav a.wav a").gives(0, "");
    let samples = samples(&folder.read("a.wav"));
    assert_eq!(samples.len(), 96_000);
    assert!(samples[..20_000].iter().all(|&sample| sample == 0));
    assert_eq!(samples[48_000..].windows(2).filter(|pair| pair[0] < 0 && pair[1] >= 0).count(), 440);
}

#[test]
fn raw_video_is_70_pictures_a_second() {
    let folder = Folder::with(&[("a.com", &[MODE_13H, &background([8, 8, 8]), REST].concat())]);
    let video = finish(&mut folder.command("--headless --speed 486 --seconds 1 --raw-video - a"), b"").stdout;
    assert_eq!(video.matches("P6\n320 200\n255\n").count(), 70);
    assert!(video.ends_with(&format!("255\n{}", " ".repeat(3 * 64_000))));
}

#[test]
fn aspect_gives_pictures_a_monitors_shape() {
    let folder = Folder::with(&[("a.com", &[MODE_13H, &background([63, 32, 1]), REST].concat())]);
    let run = |options: &str| folder.run(&format!("--headless --speed 486 --seconds 0.1 {options}")).gives(0, "");
    run("--aspect --screenshot a.png --record a.gif a");
    assert!(folder.picture("a.png") == ((640, 480), vec![[0xFF, 0x82, 0x04]; 640 * 480]));
    assert_eq!(folder.read("a.gif")[6..10], [320u16, 240].map(u16::to_le_bytes).concat());
    run("--aspect=400 --screenshot a.png a");
    assert_eq!(folder.picture("a.png").0, (400, 300));
    run("--aspect --screenshot a.png --hex F4EBFD");
    assert_eq!(folder.picture("a.png").0, (720, 540));
}

/// A GIF's last picture, with each frame laid over those before it.
fn last_picture(bytes: &[u8], width: usize, height: usize) -> Vec<[u8; 3]> {
    let mut options = gif::DecodeOptions::new();
    options.set_color_output(gif::ColorOutput::RGBA);
    let mut picture = vec![[0; 3]; width * height];
    for frame in options.read_info(bytes).unwrap().into_iter().map(Result::unwrap) {
        let [left, top, columns] = [frame.left, frame.top, frame.width].map(usize::from);
        for (index, &[red, green, blue, alpha]) in frame.buffer.as_chunks().0.iter().enumerate() {
            if alpha != 0 {
                picture[(top + index / columns) * width + left + index % columns] = [red, green, blue];
            }
        }
    }
    picture
}

/// Expects no message but progress, which a slow host gives.
fn record_exactly(folder: &Folder, line: &str) {
    let ended = folder.run(&format!("--gif-rate 0 {line}"));
    assert!(ended.status == Some(0) && ended.stderr.lines().all(|line| line.contains(": recorded ")), "{ended:?}");
}

#[test]
fn five_seconds_in_which_every_pixel_changes_stay_small_and_end_on_the_exact_picture() {
    // The XOR pattern of docs/workbench.md.
    let pattern = b"\x68\x00\xA0\x07\xB8\xCD\xCC\xF7\xE7\x88\xD0\x30\xF0\x00\xD8\xAA\x85\xFF\x75\xF0\x43\xF4\xEB\xEC";
    let folder = Folder::with(&[("a.com", &[MODE_13H, pattern].concat())]);
    folder.run("--headless --speed 486 --seconds 5 --record a.gif --screenshot a.png a").says(0, "--gif-rate 0");
    let gif = folder.read("a.gif");
    assert!(gif.len() < 750_000, "{}", gif.len());
    assert_eq!(frames(&gif).iter().map(|(_, time)| time).sum::<u16>(), 500);
    assert!(frames(&gif).len() >= 45, "{}", frames(&gif).len());
    assert!(last_picture(&gif, 320, 200) == folder.picture("a.png").1);
    record_exactly(&folder, "--headless --speed 486 --seconds 1 --record a.gif a");
    assert!(frames(&folder.read("a.gif")).len() >= 18);
}

#[test]
fn a_grainy_gradient_keeps_its_motion_and_is_exact_once_it_stands_still() {
    // Greys by row, plus one bit of noise, rolled on at each of 36 ticks:
    // frame: mov ax, 0CCCDh; mul di; imul bx, 4E55h; inc bx; bt bx, 15; mov al, dh; adc ax, si; shr al, 2; and al, 15;
    // add al, 16; stosb; test di, di; jnz frame; inc si; hlt; cmp si, 124h; jb frame
    let greys = b"\x68\x00\xA0\x07\x31\xFF\xB8\xCD\xCC\xF7\xE7\x69\xDB\x55\x4E\x43\x0F\xBA\xE3\x0F\x88\xF0\x11\xF0\
        \xC0\xE8\x02\x24\x0F\x04\x10\xAA\x85\xFF\x75\xE2\x46\xF4\x81\xFE\x24\x01\x72\xDA";
    let folder = Folder::with(&[("a.com", &[MODE_13H, greys, REST].concat())]);
    let line = "--headless --cycles 100000 --seconds 4 --gif-rate 50 --record a.gif --screenshot a.png a";
    folder.run(line).says(0, "50 kB a second");
    let (gif, frames) = (folder.read("a.gif"), frames(&folder.read("a.gif")));
    assert!(gif.len() < 150_000 && frames.len() >= 33, "{} bytes, {} frames", gif.len(), frames.len());
    assert!(frames[frames.len() - 1].1 > 100 && last_picture(&gif, 320, 200) == folder.picture("a.png").1);
}

#[test]
fn scattered_changes_cost_a_gif_little_and_lose_no_frame() {
    // Noise, and then at each tick one more pixel at the top left and one at the bottom right.
    let noise = b"\x68\x00\xA0\x07\x69\xDB\x55\x4E\x43\x88\xF8\x24\x3F\xAA\x85\xFF\x75\xF2";
    let dots = b"\xF4\x47\x26\xC6\x05\x50\x26\xC6\x85\x00\xF9\x50\xEB\xF2";
    let folder = Folder::with(&[("a.com", &[MODE_13H, noise, dots].concat())]);
    record_exactly(&folder, "--headless --speed 486 --seconds 2 --record a.gif --screenshot a.png a");
    let gif = folder.read("a.gif");
    assert!(gif.len() < 150_000 && frames(&gif).len() >= 35, "{}", gif.len());
    assert!(last_picture(&gif, 320, 200) == folder.picture("a.png").1);
}

#[cfg(unix)]
#[test]
fn a_recording_that_finds_no_room_leaves_the_old_file() {
    for (option, name) in [("record", "a.gif"), ("wav", "a.wav"), ("raw-video", "a.ppm"), ("trace", "a.log")] {
        let folder = Folder::with(&[(name, b"old")]);
        let line = format!("--headless --speed 386 --seconds 0.5 --{option} {name} --demo tunnel");
        folder.run_short_of_room(1, &line).says(125, &format!("cannot write {name}"));
        assert_eq!((folder.text(name), std::fs::read_dir(folder.path("")).unwrap().count()), ("old".into(), 1));
    }
}
