; Snake, for any PC from the 8086 up.      nasm snake.asm -o snake.com
;
; The screen is the game's whole state: what the head runs into is read back from video memory. The snake moves on
; the timer's ticks and the CPU halts in between, so the game plays the same at any speed.

cpu 8086
org 100h

COLUMNS         equ 40
ROWS            equ 25
ROW             equ COLUMNS * 2         ; a cell is a character, then its colours
RIGHT           equ 2                   ; so a direction is a distance in bytes
DOWN            equ ROW
FIELD           equ 2 * ROW             ; below the score and the top wall
FIELD_CELLS     equ (ROWS - 3) * COLUMNS

EMPTY           equ 0720h
WALL            equ 19B1h
BODY            equ 2AFEh
HEAD            equ 0A02h
CRASH           equ 4E0Fh
APPLE           equ 0C03h
WHITE           equ 0Fh
YELLOW          equ 0Eh

TICKS_A_MOVE    equ 2                   ; of 18.2 a second
GROWTH          equ 3                   ; cells for each apple
RING            equ 2048                ; bytes; more than the longest snake needs
QUEUE           equ 8                   ; bytes; three turns can wait in it

BIOS_TICKS      equ 46Ch
KEYBOARD_VECTOR equ 9 * 4
ESCAPE          equ 01h

start:  mov     ax, 0001h               ; 40x25 text
        int     10h
        mov     ah, 01h                 ; hide the cursor
        mov     cx, 2000h
        int     10h
        mov     ax, 0B800h
        mov     es, ax
        call    swap_keyboard_vector

new_game:
        xor     di, di                  ; a blank line, then walls all round an empty field
        mov     ax, EMPTY
        mov     cx, COLUMNS
        rep     stosw
        mov     ax, WALL
        mov     cx, (ROWS - 1) * COLUMNS
        rep     stosw
        mov     di, FIELD + RIGHT
        mov     ax, EMPTY
.row:   mov     cl, COLUMNS - 2
        rep     stosw
        add     di, 2 * RIGHT
        cmp     di, (ROWS - 1) * ROW
        jb      .row

        mov     di, 13 * ROW + 20 * RIGHT
        mov     [ring], di
        mov     word [es:di], HEAD
        mov     [head], cx
        mov     [tail], cx
        mov     [score], cx
        mov     [direction], cx
        mov     byte [growing], GROWTH
        call    drop_apple
        call    show_status

play:   mov     cx, TICKS_A_MOVE
        call    pause
        mov     bx, [head]
        mov     di, [ring + bx]
        cmp     byte [player], 0
        jne     .steer
        call    is_turn_waiting         ; the first key takes the game over from the autopilot
        jne     take_over
        call    autopilot
        jmp     .move
.steer: call    take_turn

.move:  mov     word [es:di], BODY
        add     di, [direction]
        cmp     word [es:di], APPLE
        jne     .tail
        add     byte [growing], GROWTH
        inc     word [score]
        call    drop_apple
        call    show_status
        mov     ax, 700                 ; 1,700 Hz
        call    sound

.tail:  sub     byte [growing], 1       ; the tail moves first, so the head may follow close behind it
        jnc     .head
        inc     byte [growing]
        mov     bx, [tail]
        mov     si, [ring + bx]
        mov     word [es:si], EMPTY
        add     bx, 2
        and     bx, RING - 1
        mov     [tail], bx

.head:  call    is_free
        jne     game_over
        mov     word [es:di], HEAD
        mov     bx, [head]
        add     bx, 2
        and     bx, RING - 1
        mov     [head], bx
        mov     [ring + bx], di
        jmp     play

take_over:
        mov     byte [player], 1
        mov     word [best], 0
        jmp     new_game

game_over:
        mov     word [es:di], CRASH
        mov     ax, 12000               ; 100 Hz
        call    sound
        mov     cx, 10
        call    pause
        cmp     byte [player], 0
        je      .again
        mov     si, over_text
        call    show_message
        mov     ax, [queue_in]          ; keys pressed in the panic do not count
        mov     [queue_out], ax
.wait:  mov     cx, 1
        call    pause
        call    is_turn_waiting
        je      .wait
.again: jmp     new_game

; Sleeps for CX timer ticks, silences the speaker after the first, and leaves the game if Esc was pressed.
pause:  push    es
        xor     ax, ax
        mov     es, ax
.tick:  mov     dx, [es:BIOS_TICKS]
.halt:  hlt                             ; a key wakes the CPU too, so look at the clock
        cmp     dx, [es:BIOS_TICKS]
        je      .halt
        in      al, 61h
        and     al, ~3
        out     61h, al
        loop    .tick
        pop     es
        cmp     byte [quitting], 0
        jne     quit
        ret

quit:   call    swap_keyboard_vector
        mov     ax, 0003h
        int     10h
        mov     ax, 4C00h
        int     21h

; Starts a tone of 1,193,182 / AX hertz. The autopilot plays in silence.
sound:  cmp     byte [player], 0
        je      .done
        push    ax
        mov     al, 0B6h                ; timer 2, a square wave
        out     43h, al
        pop     ax
        out     42h, al
        mov     al, ah
        out     42h, al
        in      al, 61h
        or      al, 3                   ; connect it to the speaker
        out     61h, al
.done:  ret

; Sets ZF if the snake may move to the cell at DI.
is_free:
        cmp     word [es:di], EMPTY
        je      .done
        cmp     word [es:di], APPLE
.done:  ret

; Puts an apple on a random empty cell, if one is left.
drop_apple:
        mov     ax, 25173
        mul     word [seed]
        add     ax, 13849
        mov     [seed], ax
        mov     cx, FIELD_CELLS
        mul     cx                      ; DX is now below FIELD_CELLS
        mov     bx, dx
        shl     bx, 1
.try:   cmp     word [es:FIELD + bx], EMPTY
        je      .drop
        sub     bx, RIGHT
        jnc     .next
        mov     bx, (FIELD_CELLS - 1) * RIGHT
.next:  loop    .try
        ret
.drop:  add     bx, FIELD
        mov     word [es:bx], APPLE
        mov     [apple], bx
        ret

; Turns the head at DI to the free cell that is nearest to the apple.
autopilot:
        mov     bp, 0FFFFh              ; the shortest distance so far
        mov     si, directions
.try:   push    di
        add     di, [si]
        call    is_free
        jne     .next
        mov     cl, ROW
        mov     ax, [apple]
        div     cl                      ; AL is the row, and AH twice the column
        xchg    ax, dx
        mov     ax, di
        div     cl
        sub     dl, al
        sub     dh, ah
        mov     al, dl
        imul    al
        xchg    ax, bx
        mov     al, dh
        sar     al, 1
        imul    al
        add     ax, bx                  ; the square of the distance
        cmp     ax, bp
        jae     .next
        mov     bp, ax
        mov     ax, [si]
        mov     [direction], ax
.next:  pop     di
        add     si, 2
        cmp     si, directions + 8
        jb      .try
        ret

; Clears ZF if the queue holds a turn, and gives its place in BX.
is_turn_waiting:
        mov     bx, [queue_out]
        cmp     bx, [queue_in]
        ret

; Takes the first waiting turn that leads neither straight on nor straight back.
take_turn:
        call    is_turn_waiting
        je      .done
        mov     ax, [queue + bx]
        add     bx, 2
        and     bx, QUEUE - 1
        mov     [queue_out], bx
        cmp     ax, [direction]
        je      take_turn
        mov     dx, [direction]
        add     dx, ax
        jz      take_turn
        mov     [direction], ax
.done:  ret

; IRQ 1. Turns are queued, so that two quick keys make a U-turn and no tap is lost between moves.
keyboard:
        push    ax
        push    bx
        push    si
        push    ds
        push    cs
        pop     ds
        in      al, 60h
        cmp     al, ESCAPE
        jne     .find
        mov     [quitting], al
.find:  mov     bx, 7
.key:   cmp     al, [scan_codes + bx]
        je      .turn
        dec     bx
        jns     .key
        jmp     .done                   ; another key, a release or a prefix

.turn:  and     bx, 3
        shl     bx, 1
        mov     ax, [directions + bx]
        mov     bx, [queue_in]
        lea     si, [bx + 2]
        and     si, QUEUE - 1
        cmp     si, [queue_out]
        je      .done                   ; full
        mov     [queue + bx], ax
        mov     [queue_in], si
        mov     al, 0                   ; when the key came is the game's source of chance
        out     43h, al
        in      al, 40h
        add     [seed], al
        in      al, 40h
        add     [seed + 1], al

.done:  mov     al, 20h                 ; end of interrupt
        out     20h, al
        pop     ds
        pop     si
        pop     bx
        pop     ax
        iret

; Exchanges the keyboard's vector with other_vector: once to take the keyboard, and once to give it back.
swap_keyboard_vector:
        push    es
        xor     ax, ax
        mov     es, ax
        cli
        mov     ax, [other_vector]
        xchg    ax, [es:KEYBOARD_VECTOR]
        mov     [other_vector], ax
        mov     ax, cs
        add     ax, [other_vector + 2]
        xchg    ax, [es:KEYBOARD_VECTOR + 2]
        mov     dx, cs
        sub     ax, dx
        mov     [other_vector + 2], ax
        sti
        pop     es
        ret

; Writes the top line. Keeps DI.
show_status:
        push    di
        mov     ax, [score]
        cmp     ax, [best]
        jb      .show
        mov     [best], ax
.show:  mov     si, status_text
        mov     di, RIGHT
        mov     ah, WHITE
        call    print
        mov     ax, [score]
        mov     di, 9 * RIGHT
        call    print_number
        mov     ax, [best]
        mov     di, 38 * RIGHT
        call    print_number
        cmp     byte [player], 0
        jne     .done
        mov     si, start_text
        call    show_message
.done:  pop     di
        ret

; Writes the text at SI over the bottom wall.
show_message:
        mov     di, (ROWS - 1) * ROW + 2 * RIGHT
        mov     ah, YELLOW
; Writes the text at SI to the screen at DI, in colour AH.
print:  lodsb
        test    al, al
        jz      .done
        stosw
        jmp     print
.done:  ret

; Writes AX as three digits that end at DI.
print_number:
        mov     cx, 3
.digit: xor     dx, dx
        mov     bx, 10
        div     bx
        add     dx, YELLOW << 8 | '0'
        mov     [es:di], dx
        sub     di, RIGHT
        loop    .digit
        ret

status_text     db 'Score         S N A K E       Best', 0
start_text      db ' Arrow keys to play, Esc to leave.  ', 0
over_text       db ' Game over. An arrow key for more.  ', 0

directions      dw -DOWN, DOWN, -RIGHT, RIGHT
scan_codes      db 48h, 50h, 4Bh, 4Dh   ; the arrows and the keypad
                db 11h, 1Fh, 1Eh, 20h   ; W, S, A, D

other_vector    dw keyboard, 0          ; its segment is counted from CS
seed            dw 1981
best            dw 0
queue_in        dw 0
queue_out       dw 0
player          db 0                    ; 0 while the autopilot plays
quitting        db 0

section .bss
score           resw 1
direction       resw 1
apple           resw 1
growing         resb 1                  ; moves for which the tail stays where it is
head            resw 1                  ; places in the ring
tail            resw 1
queue           resb QUEUE              ; directions
ring            resb RING               ; the snake's cells, from tail to head
