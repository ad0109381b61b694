{ Runs the case from Free Pascal, which has no C++ runtime and calls as Delphi does. }
program client;
{$mode delphi}{$pointermath on}

uses math;

const lib = 'paddle_capi_shared';

function paddle_model_load(path, weights: PAnsiChar; options: Pointer; out model: Pointer): Pointer; cdecl; external lib;
function paddle_model_input(model: Pointer; index: UInt32): Pointer; cdecl; external lib;
function paddle_tensor_info_shape(info: Pointer): PInt64; cdecl; external lib;
function paddle_tensor_create(dtype: Int32; shape: PInt64; rank: UInt32; out tensor: Pointer): Pointer; cdecl; external lib;
function paddle_tensor_data(tensor: Pointer): PSingle; cdecl; external lib;
function paddle_tensor_element_count(tensor: Pointer): UInt64; cdecl; external lib;
function paddle_model_run(model: Pointer; inputs: PPointer; input_count: UInt32; outputs: PPointer;
  output_count: UInt32; options: Pointer): Pointer; cdecl; external lib;

var
  model, x, y: Pointer;
  data: file of Single;
  expected: Single;
  i: Integer;

begin
  { Pascal traps floating-point exceptions, which C code expects to be masked. }
  SetExceptionMask([Low(TFPUException)..High(TFPUException)]);

  if paddle_model_load('missing.onnx', nil, nil, model) = nil then Halt(1);
  if paddle_model_load('model.onnx', nil, nil, model) <> nil then Halt(2);
  if paddle_tensor_create(0, paddle_tensor_info_shape(paddle_model_input(model, 0)), 4, x) <> nil then Halt(3);
  Assign(data, 'input.bin');
  Reset(data);
  BlockRead(data, paddle_tensor_data(x)^, paddle_tensor_element_count(x));
  Close(data);

  y := nil;
  if paddle_model_run(model, @x, 1, @y, 1, nil) <> nil then Halt(4);
  Assign(data, 'expected.bin');
  Reset(data);
  if FileSize(data) <> paddle_tensor_element_count(y) then Halt(5);
  for i := 0 to FileSize(data) - 1 do
  begin
    Read(data, expected);
    if not (Abs((paddle_tensor_data(y) + i)^ - expected) < 1e-4) then Halt(6);
  end;
end.
