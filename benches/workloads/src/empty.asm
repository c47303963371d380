; output: ../bin/empty.com
; Does nothing: its time is an emulator's start-up and shutdown.
        cpu     8086
%include "frame.inc"
main:   mov     ax, 0C0DEh
        ret
