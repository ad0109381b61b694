"""Writes Paddle 3's graph straight from the format's description."""

import json


def result(number, shape):
    return {"%": number, "TT": {"#": "0.t_dtensor", "D": [{"#": "0.t_f32"}, shape, "NCHW", [], 0]}}


def operator(kind, operands, number, shape, /, **attributes):
    kinds = {int: "0.a_i32", float: "0.a_f64", str: "0.a_str", list: "1.a_intarray"}
    listed = [{"N": name, "AT": {"#": kinds[type(value)], "D": value}} for name, value in attributes.items()]
    return {"#": kind, "A": listed, "I": [{"%": one} for one in operands], "O": [result(number, shape)]}


def document(operators, **style):
    program = {"regions": [{"blocks": [{"args": [], "ops": operators}]}]}
    return json.dumps({"base_code": {"magic": "pir", "version": 1}, "program": program}, **style).encode()
