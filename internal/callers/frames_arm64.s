//go:build gc && !purego

#include "go_asm.h"
#include "textflag.h"

// A frame pointer points at the caller's own, and the return address follows that.
TEXT ·returnAddresses(SB), NOSPLIT|NOFRAME, $0-16
	MOVD into+0(FP), R0
	MOVD 8(g), R1 // the goroutine begins with its stack's bounds
	SUB  $16, R1  // the highest place for a frame pointer
	MOVD 0(g), R2 // the frame before, or at first the lower bound
	MOVD R29, R3
	MOVD ZR, R4

next:
	CMP  R2, R3
	BLS  lost
	CMP  R1, R3
	BHI  lost
	CMP  $const_MaxDepth, R4
	BEQ  lost
	MOVD 8(R3), R5
	MOVD R5, (R0)(R4<<3)
	ADD  $1, R4
	MOVD R3, R2
	MOVD (R3), R3
	CBNZ R3, next
	MOVD R4, ret+8(FP)
	RET

lost:
	MOVD ZR, ret+8(FP)
	RET
