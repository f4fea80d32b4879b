"""LEARN (Goyal, Niekum and Mooney, 2019): is this instruction about these actions?"""
